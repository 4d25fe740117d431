"""What a profile is, and the profiles that are built in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lore_notion.model.registry import RECORDS

Vocabulary = Mapping[tuple[str, str], Sequence[str]]  # by record and field

MANIFEST = "profile.yaml"
LISTS = {
    "tags": ("memory", "Tags"),
    "predicates": ("fact", "Predicate"),
    "entityKinds": ("entity", "Kind"),
}


@dataclass(frozen=True, slots=True)
class Profile:
    name: str  # with its version
    description: str
    options: Vocabulary
    path: Path | None = None  # its file or its folder; None if it is built in

    @property
    def family(self) -> str:
        """Its name without the version."""
        return self.name.partition("@")[0]

    @property
    def version(self) -> str:
        return self.name.partition("@")[2]


DEFAULT = Profile(
    "default@1.0.0",
    "For software teams.",
    {place: RECORDS[place[0]].fields[place[1]].options for place in LISTS.values()},
)
_SUPPORT = {
    "tags": "admin api billing customer-report data-loss desktop docs-gap escalation integration "
    "latency mobile outage permissions product-area root-cause workaround",
    "predicates": "affects caused_by mitigated_by owned_by reported_by reproduced_by",
    "entityKinds": "account customer feature integration person plan product-area support-ticket "
    "system team workspace",
}
BUILT_IN = (
    DEFAULT,
    Profile(
        "support@1.0.0",
        "For customer support teams.",
        {LISTS[key]: words.split() for key, words in _SUPPORT.items()},
    ),
    Profile("conversational@1.0.0", "The default words, for personal assistants.", DEFAULT.options),
)
