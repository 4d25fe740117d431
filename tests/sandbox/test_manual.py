"""The manual's example runs, and it names everything that the sandbox offers."""

import re
from dataclasses import fields

from lore_notion.sandbox import Behaviour, Fault, Person
from tests.reference import ROOT

MANUAL = (ROOT / "docs/sandbox.md").read_text(encoding="utf-8")


def test_the_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
    names = {}
    exec(example, names)
    assert names["notion"].fired == {"error": 1}


def test_every_setting_fault_and_action_is_named():
    settings = [field.name for field in fields(Behaviour)]
    faults = [name for name, value in vars(Fault).items() if isinstance(value, classmethod)]
    actions = [name for name in vars(Person) if not name.startswith("_")]
    assert [name for name in settings + faults + actions if f"`{name}" not in MANUAL] == []
