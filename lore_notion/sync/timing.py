"""The intervals of the sync protocol. `docs/sync.md` says what each one guarantees."""

from lore_notion.model.time import DAY_S, MINUTE_S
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

SOURCE_THROTTLE = "sources"
SOURCE_SHARE = 0.8  # of the request rate. Using it all brings 429s, which slow the vault's polls
SOURCE_POLL_EVERY_S = 45.0
SOURCE_STEP_EVERY_S = 30.0  # between checks of a source, and between steps of the rotation
ROTATE_DOCUMENT_AFTER_S = 60 * MINUTE_S
RECONCILE_EVERY_S = DAY_S  # of sources, on a machine with no daemon
SOURCES_IN_A_PASS_S = 20.0  # a pass holds up polls and other passes, so the rest is read after it
KEEP_UNUSED_SOURCE_S = 7 * DAY_S

BACKGROUND_PER_MINUTE = 4
LISTING_THROTTLE = "reconcile"
RECHECK_THROTTLE = "rotation"
BACKGROUND_THROTTLES = {
    throttle: Limit(BACKGROUND_PER_MINUTE / MINUTE_S, slows_down=True)
    for throttle in (LISTING_THROTTLE, RECHECK_THROTTLE)
}
