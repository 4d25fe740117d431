"""The settings of scheduled upkeep."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from lore_notion.settings.section import AnyCase, Name, Section


def _cron(text: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        if len(text.split()) == 5 and next(CronSim(text, datetime(2027, 1, 1, tzinfo=UTC)), None):
            return " ".join(text.split())
    except (CronSimError, ValueError):
        pass
    raise ValueError('minute, hour, day, month and weekday, in quotes, such as "0 3 * * *"')


def _zone(text: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(text).key
    except (KeyError, ValueError, OSError):
        raise ValueError("a time zone, such as Europe/Lisbon or UTC") from None


def _pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"a regular expression ({error})") from None


Cron = Annotated[str, AfterValidator(_cron), Field(description="When, as a five-field cron line.")]
Zone = Annotated[str, AfterValidator(_zone)]
Enabled = Annotated[bool, Field(description="Run it on its schedule.")]


class Timed(Section):
    enabled: Enabled = True
    cron: Cron
    time_zone: Zone | None = Field(default=None, description="Unset, it is sweeps.timeZone.")


class Debt(Timed):
    cron: Cron = "0 4 * * *"
    create_tasks: bool = Field(default=False, description="Make a task of each new item.")
    priority_floor: Annotated[Literal["p1", "p2", "p3"], AnyCase] = Field(
        default="p2", description="The lowest priority that gets a task."
    )
    limit: int = Field(default=25, gt=0, description="New tasks in one run.")


class Check(Timed):
    cron: Cron = "30 4 * * 0"


class Digest(Timed):
    cron: Cron = "0 6 * * 1"
    period: Annotated[Literal["day", "week"], AnyCase] = Field(
        default="week", description="What each digest covers."
    )


class Upkeep(Timed):
    cron: Cron = "0 2 * * *"
    backups: int = Field(default=3, ge=0, description="How many backups of the cache are kept.")


class TaskExpiry(Timed):
    enabled: Enabled = False
    cron: Cron = "0 5 * * *"
    overdue_days: int = Field(default=30, gt=0, description="How late a task must be.")


class Dream(Timed):
    cron: Cron = "0 3 * * *"
    auto_approve_changes: bool = Field(default=False, description="Mark its changes approved.")
    exclude_session_patterns: tuple[Annotated[Name, AfterValidator(_pattern)], ...] = Field(
        default=(), description="A session with a query that matches one of these is not replayed."
    )
    max_content_changes: int = Field(default=2, ge=0, description="Merges and rewrites in a run.")
    max_hygiene_changes: int = Field(default=12, ge=0, description="Other changes in a run.")


class Sweeps(Section):
    runner: bool = Field(default=False, description="This machine runs the sweeps that write.")
    projects: tuple[Name, ...] = Field(default=(), description="The projects that they may change.")
    allow_unscoped: bool = Field(default=False, description="Or, with none, the whole vault.")
    time_zone: Zone | None = Field(default=None, description="Unset, it is this machine's.")
    notify_url: SecretStr | None = Field(
        default=None,
        description="A chat's incoming webhook, for news. User-level only.",
    )
    debt: Debt = Field(default_factory=Debt, description="The debt scan.")
    check: Check = Field(default_factory=Check, description="The check of the cache.")
    digest: Digest = Field(default_factory=Digest, description="A digest for each project.")
    upkeep: Upkeep = Field(default_factory=Upkeep, description="Pruning and backing up the cache.")
    task_expiry: TaskExpiry = Field(
        default_factory=TaskExpiry, description="Cancelling tasks that are long overdue."
    )
