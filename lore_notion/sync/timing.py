"""The intervals of the sync protocol. `docs/sync.md` says what each one guarantees."""

from lore_notion.model.time import MINUTE_S
from lore_notion.notion.pacer import Limit

QUERY_LAG_S = MINUTE_S  # queries usually show an edit within this; rescans catch slower ones
POLL_OVERLAP_S = MINUTE_S + QUERY_LAG_S  # stamps are floored to the minute
RESCAN_EVERY_S = 20 * MINUTE_S  # and each rescan reaches this far behind the previous one
LAG_BOUND_S = 2 * RESCAN_EVERY_S  # a query is trusted to show anything older
SCHEMA_REFRESH_EVERY_S = 10 * MINUTE_S
TRASH_CHECK_EVERY_S = MINUTE_S
RELIST_EVERY_S = 5 * MINUTE_S  # or as long as a listing takes in the background
ROTATE_BODY_AFTER_S = 10 * MINUTE_S
LATE_COMMIT_S = 3 * MINUTE_S + 10  # how long a write that got no answer may still land
LATE_CREATE_S = LATE_COMMIT_S + QUERY_LAG_S  # only a query can find a new page

BACKGROUND_PER_MINUTE = 4
LISTING_THROTTLE = "reconcile"
RECHECK_THROTTLE = "rotation"
BACKGROUND_THROTTLES = {
    throttle: Limit(BACKGROUND_PER_MINUTE / MINUTE_S, slows_down=True)
    for throttle in (LISTING_THROTTLE, RECHECK_THROTTLE)
}
