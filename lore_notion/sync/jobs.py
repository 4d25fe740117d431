"""The kinds of work that the sync engine schedules."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from lore_notion.notion.calls import Task
from lore_notion.notion.pacer import Priority


class Job(StrEnum):
    """Each comment says what the job does, and to which subject."""

    PROBE = "probe"  # check that Notion answers and accepts the token
    REFRESH_SCHEMA = "refresh schema"  # reread the vault's databases and columns
    # The values of these two are part of the key that a scan is saved under.
    POLL = "poll"  # query a database for recently edited rows
    LISTING = "listing"  # query a database for all of its rows
    REFETCH = "refetch"  # read a page directly, as a query could not tell what it holds
    PULL_BODY = "pull body"  # read the body of a page that is new or was edited
    RECHECK_BODY = "recheck body"  # reread the body of the page that was read longest ago
    CHECK_TRASH = "check trash"  # search Notion's trash for rows of ours
    PULL_USER_NAME = "pull user name"  # look up a user id's name
    PUSH = "push"  # send a row's pending changes, by its row key
    COMMENT = "comment"  # post conflicts and parked writes on their pages
    READ_DOCUMENT = "read document"  # check a page or a database of a source, or read what it holds
    POLL_SOURCES = "poll sources"  # search for recently edited pages
    LIST_SOURCES = "list sources"  # read on through all that search finds
    DATE_PAGES = "date pages"  # find when the pages that were just read were last edited


JobKey = tuple[Job, Any]  # a job and its subject, which is None for a job on the whole vault


@dataclass(frozen=True, slots=True)
class Work:
    """A task to run. Only one runs at a time for each job and subject."""

    job: Job
    subject: Any
    task: Task[None]
    priority: Priority
    throttle: str = ""  # background work that is held to a few requests a minute
