"""What every part of the engine shares: the store, the connection, the options and the counts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

from lore_notion.cache.state_keys import Notice, QualifiedKey, StateKey
from lore_notion.document.tree import Version
from lore_notion.model.binding import Source
from lore_notion.model.errors import VaultUnreachable
from lore_notion.notion.calls import Task
from lore_notion.notion.pacer import Priority
from lore_notion.notion.pages import Identity, whoami
from lore_notion.notion.runner import Runner, TaskHandle
from lore_notion.settings.schema import DatabaseChoice
from lore_notion.store.store import Store
from lore_notion.sync.jobs import Job, JobKey

SHARE_HINT = "In Notion, open it, choose ••• > Connections and add the token's connection"


class Log(Protocol):
    """Writes one line. `context` says what it is about, such as `row=` or `run=` with an id."""

    def __call__(self, level: str, message: str, **context: str | None) -> None: ...


@dataclass(frozen=True, slots=True)
class Options:
    page_id: str
    choices: Mapping[str, DatabaseChoice] = field(default_factory=dict)
    poll_s: float = 25
    slow_poll_s: float = 60
    read_only: bool = False
    journal_days: float = 90
    comments: bool = True
    user: str = ""  # whose machine this is
    max_source_pages: int = 10_000


@dataclass(slots=True)
class SyncCounts:
    """Row keys, by what sync did to them."""

    pulled: set[int] = field(default_factory=set)
    removed: set[int] = field(default_factory=set)
    pushed: set[int] = field(default_factory=set)
    bodies: int = 0
    documents: int = 0  # that were new, or had changed


class Context:
    def __init__(self, store: Store, runner: Runner, options: Options) -> None:
        self.store = store
        self.cache = store.cache
        self.clock = store.clock
        self.runner = runner
        self.options = options
        self.counts = SyncCounts()
        self.rows_changed = False  # since the checks that follow a pull last ran
        self.trashed_or_restored: set[str] = set()  # row ids, since then; hidden rows count too
        self.unreachable: set[str] = set()  # the databases that answer 404
        self.running: dict[JobKey, TaskHandle] = {}
        self.retry_at: dict[JobKey, float] = {}  # failed work, and when to try it again
        self.log: Log = lambda level, message, **context: None

    @property
    def markdown_version(self) -> Version:
        return self.runner.gateway.markdown_version

    @property
    def me(self) -> Identity:
        saved = self.cache.state.get(StateKey.IDENTITY)
        return Identity(**saved) if saved else Identity("", "", "", personal=True)

    @property
    def knows_token(self) -> bool:
        """Whether `me` is this token's user. A lost create is found by who made the page."""
        asked = [self.runner.gateway.token_digest, self.me.user_id]
        return bool(self.cache.state.get(StateKey.TOKEN_USER) == asked)

    def identify(self) -> Task[None]:
        identity = yield from whoami()
        with self.cache.transaction(durable=False):
            self.cache.state.set(StateKey.IDENTITY, asdict(identity))
            self.cache.state.set(
                StateKey.TOKEN_USER, [self.runner.gateway.token_digest, identity.user_id]
            )

    def is_time(self, last: float, every_s: float) -> bool:
        """For recurring work, which comes less often while Notion is answering 429."""
        now = self.clock.monotonic()
        return now - last >= every_s * self.runner.pacer.slowdown(now)

    def notion_now(self) -> float:
        """Notion's time. It is this machine's until Notion answers, but no work starts then."""
        return self.runner.gateway.notion_now() or self.clock.now()

    def sources(self) -> dict[str, Source]:
        """The databases that can be reached."""
        bound = self.cache.state.binding().sources
        return {
            database: source
            for database, source in bound.items()
            if database not in self.unreachable
        }

    def source(self, database: str) -> Source:
        source = self.cache.state.binding().sources.get(database)
        if source is None:
            raise VaultUnreachable(f"No database is bound to {database}.", hint="Run `lore init`.")
        return source

    def busy(self, job: Job) -> list[Any]:
        """The subjects that this job must not start on."""
        return [subject for found, subject in (*self.running, *self.retry_at) if found is job]

    def free_slots(self, job: Job, priority: Priority | None = None) -> int:
        taken = sum(
            found is job and priority in (None, handle.priority)
            for (found, _), handle in self.running.items()
        )
        return self.runner.pacer.limit.concurrency - taken

    def notice(self, subject: Notice | QualifiedKey, message: str) -> None:
        if self.cache.state.notices().get(subject) != message:
            self.cache.state.raise_notice(subject, message, self.clock.now())
            self.log("WARNING", message)

    def mark_unreachable(self, database: str, title: str) -> VaultUnreachable:
        """A database that cannot be read stops syncing, and its rows stay as they are."""
        self.unreachable.add(database)
        error = VaultUnreachable(
            f'Notion cannot find the database "{title}": it is in the trash, or is not shared '
            "with this token. Its rows are kept here.",
            hint=f"{SHARE_HINT}, or restore it; `lore init` binds a replacement.",
        )
        self.notice(Notice.DATABASE_UNREACHABLE.of(database), str(error))
        return error
