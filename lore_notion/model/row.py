"""A row of the vault, as this machine holds it."""

from dataclasses import dataclass

from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, Record, collection_of
from lore_notion.model.values import Patch, Value, Values, patched

PURGED = "[purged by Lore]"  # the title that tells every mirror to erase what the row held
SWEEPS_AGENT = "lore sweeps"  # the Agent of the rows that sweeps keep for themselves


@dataclass(frozen=True, slots=True)
class Row:
    id: str  # the page id, or a provisional id while `base` is None
    database: str
    local: Values  # what readers see
    base: Values | None = None  # what Notion last confirmed
    created_at: str = ""
    edited_at: str = ""
    created_by: str = ""  # Notion user ids
    edited_by: str = ""
    hidden: bool = False  # its page answers 404: kept, but in no listing
    key: int = 0  # its place in the cache, which stays when the id changes; 0 until stored

    @property
    def record(self) -> Record:
        return COLLECTIONS[self.database].record

    @property
    def collection(self) -> str:
        return collection_of(self.database, self.local.get(Field.KIND))

    @property
    def kind(self) -> str:
        """A database of tasks or of decisions has no Kind column."""
        return COLLECTIONS[self.collection].kind or self.text(Field.KIND)

    @property
    def title(self) -> str:
        return str(self.local.get(self.record.title, ""))

    @property
    def body(self) -> str:
        return str(self.local.get(BODY, ""))

    @property
    def archived(self) -> bool:
        return ARCHIVED in self.local

    @property
    def live(self) -> bool:
        return not self.archived and not self.hidden

    @property
    def purged(self) -> bool:
        return self.title == PURGED

    @property
    def label(self) -> str:
        """The row as a message names it."""
        return f'{COLLECTIONS[self.collection].noun} "{self.title or "Untitled"}" ({self.id})'

    def patched(self, patch: Patch) -> "Row":
        return self.with_local(patched(self.local, patch))

    def with_local(self, local: Values) -> "Row":
        """Several times as quick as `dataclasses.replace`."""
        made = (self.created_at, self.edited_at, self.created_by, self.edited_by)
        return Row(self.id, self.database, local, self.base, *made, self.hidden, self.key)

    def get(self, name: str) -> Value:
        """A field's value, or what an empty cell reads as."""
        return self.local.get(name, self.record.field(name).default)

    def text(self, name: str) -> str:
        return str(self.get(name) or "")

    def members(self, name: str) -> list[str]:
        """The tags or links in a field."""
        return list(self.local.get(name, ()))
