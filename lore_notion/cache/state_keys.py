"""The names under which the cache keeps state and notices. The strings are stored, so they stay."""

from enum import StrEnum
from typing import NewType

QualifiedKey = NewType("QualifiedKey", str)

# A notice whose subject starts with this reports something past, and expires after a while.
EVENT_PREFIX = "event "


class _Key(StrEnum):
    def of(self, *parts: object) -> QualifiedKey:
        """The key for one database, page or the like: `StateKey.WATERMARKS.of("facts")`."""
        return QualifiedKey(" ".join([self, *map(str, parts)]))


class StateKey(_Key):
    """A value in the `meta` table. "Of" says what a key must be qualified with."""

    # Sync
    BINDING = "binding"
    BINDING_VERSION = "binding edition"  # changes whenever the binding does
    IDENTITY = "identity"  # the token's user and workspace
    TOKEN_USER = "token user"  # the digest of the token that IDENTITY was read with, and its user
    WATERMARKS = "marks"  # of a database
    SCAN = "scan"  # the one in progress: of "poll" or "listing" and a database, or "rows" and an id
    RETRY_AFTER = "held"  # the start and end of a Retry-After, which the next process also obeys
    REFUSED_WRITES = "denials"
    ABSENT_COLUMNS = "absent columns"  # of a data source id
    NEW_OPTIONS = "new options"  # of a database
    BULK_EDIT_HANDLED_AT = "bulk edit seen to"
    LINKED_VAULTS_TRIED_AT = "neighbours tried"
    FOLLOW_UPS = "follow-ups"  # see `sync.follow_ups`
    COMMENTS = "comments"  # the conflicts and parked writes that have been posted
    COMMENTS_REFUSED = "comments refused"  # the digest of a token that may not comment, and when
    SCRUB_DUE = "scrub due"  # set until erased text has also left the index and the write-ahead log

    # Sources
    SOURCES = "sources"  # for each settings file, the sources and upstream vaults that it names
    SOURCE_SEARCH = "source search"  # see `sync.sources.marks`
    PASSAGES_VERSION = "passages edition"
    UPSTREAM_COPIED = "upstream copied"  # of a page id: its mirror's last change, and the day

    # Search
    VECTOR_MODEL = "vector model"  # which model made the stored vectors
    VECTOR_VERSION = "vector edition"  # changes when all vectors are discarded
    KEYWORDS_ONLY_REASON = "said keywords only"  # the last reason shown, so that it is shown once

    # Other features
    MACHINE_ID = "machine"
    BACKUP_OF = "backup of"  # in a backup: the name of its vault's folder
    UPLOADED_THROUGH = "carried"  # of a local vault's id: its last journal entry that was copied
    USAGE_SHARED_ON = "usage shared on"
    LORE_MD_ROOTS = "lore-md roots"
    SWEEP = "sweep"  # of a sweep's name: its last run
    DEBT_TREND = "debt trend"  # for each day, how many items had each priority
    MIGRATION_ATTEMPTS = "migration attempts"  # files that were applied, and not yet recorded
    NEWS_TOLD = "news told"  # the marks of what has been posted, less those that the vault holds
    NEWS_UNSENT = "news unsent"  # when to try again, and whether debt was part of it
    DIGEST_TRIED_AT = "digest tried"  # of a project's name


class Notice(_Key):
    """The subject of a warning in the `notices` table. Each subject has at most one warning."""

    # These last until their cause is gone.
    NOTION_UNREACHABLE = "notion"
    VAULT_UNREADABLE = "vault"
    WRITES_REFUSED = "writing"
    DATABASE_UNREACHABLE = "database"  # of a database
    COLUMNS_RETYPED = "columns"  # of a database
    LISTING_INCOMPLETE = "listing"  # of a database
    ROW_UNREADABLE = "row"  # of a page id
    BODY_UNREADABLE = "body"  # of a page id
    POSSIBLE_DUPLICATE = "double"  # of a page id
    NEWS_UNSENT = "news"
    SOURCE_LOST = "source"  # of a root's id
    SOURCE_TOO_LARGE = "source size"  # of a root's id

    # These start with EVENT_PREFIX, so they also expire.
    BULK_EDIT = "event bulk edit"
    DATA_SOURCES = "event data sources"
    COLUMN_DELETED = "event column"  # of a database and a field
    TRASH_CANCELLED = "event undo"  # of a row id
    MERGE_CANCELLED = "event  heir"  # of a row id
    VERDICT_VOID = "event verdict"  # of a row id
    FOLLOW_UP_FAILED = "event follow-up"  # of a row id
    FIXED_BLOCKS = "event fixed"  # of a row id
    LINKED_VAULT_FAILED = "event neighbour"  # of a page id
    LORE_MD_FAILED = "event lore-md"  # of a checkout's root
    SWEEP_FAILED = "event sweep"  # of a sweep's name
    AUTOSAVE_FAILED = "event autosave"
    PROXY_FAILED = "event proxy"
    LANGUAGE_MODEL_FAILED = "event language model"
