"""Types `fixtures/legacy` into the sandbox: four databases, old columns, and every kind of damage.

In that file a row has a name for an id, and a date is a number of days from today.
"""

import json
import time

import pytest

from lore_notion.model.time import DAY_S, utc_date
from tests.reference import ROOT

_TEXTS = (
    "Blocked By",
    "Entity",
    "Author",
    "Agent",
    "Keywords",
    "Synopsis",
    "Session",
    "Expires On",
)
_DATES = ("Review By", "Expires At", "Valid Until")


def _select(*options):
    return ("select", list(options))


def fill_legacy(person, page, now):
    """Returns the page of each name, and each database under its collection."""
    made = {}

    def create(name, columns):
        made[name] = person.create_database(page, name.title(), columns)
        return ("relation", made[name])

    place = {"Name": "title", "Description": "rich_text"}
    status = _select("active", "archived")
    project = create(
        "projects", place | {"Type": _select("project"), "Path": "rich_text", "Status": status}
    )
    topic = create("topics", place | {"Project": project})
    shared = {"Project": project, "Confidence": _select("certain", "likely"), "Review By": "date"}
    selects = dict.fromkeys(("Source", "Kind", "Task State", "Status", "Lifetime"), _select())
    memory = create(
        "memories",
        {"Title": "title", "Topic": topic, "Tags": ("multi_select", []), "Pinned": "checkbox"}
        | {
            "Confidence Score": "number",
            "Expires At": "date",
            "Done At": "date",
            "Decided At": "date",
        }
        | dict.fromkeys(_TEXTS, "rich_text")
        | selects
        | shared,
    )
    dated = dict.fromkeys(("Valid From", "Valid Until"), "date")
    keys = dict.fromkeys(("Object", "DedupKey", "SubjectKey"), "rich_text")
    create(
        "facts",
        {"Subject": "title", "Predicate": _select("uses"), "Source": memory}
        | dated
        | keys
        | shared,
    )
    for line in (ROOT / "fixtures/legacy/vault.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        cells = {name: _cell(name, value, made, now) for name, value in row["fields"].items()}
        at = now - row["daysOld"] * DAY_S
        made[row["id"]] = person.add_row(made[row["collection"]], cells, row.get("body", ""), at)
    return made


def _cell(name, value, made, now):
    if name in _DATES:
        return utc_date(now + value * DAY_S)
    if name == "Expires On":
        event, _, target = value.partition(":")
        return f"{event}:{made[target]}"
    return (
        [made[target] for target in value] if isinstance(value, list) and name != "Tags" else value
    )


@pytest.fixture
def legacy(notion, shell):
    """A machine with only the `.lore.yaml` of a damaged vault. `notion.made` names its pages."""
    notion.made = fill_legacy(notion.ada, notion.page, time.time())
    (shell.project / ".lore.yaml").write_text(f"vault:\n  pageId: {notion.page}\n")
    shell.env["LORE_USER_NAME"] = "Bo"
    return shell
