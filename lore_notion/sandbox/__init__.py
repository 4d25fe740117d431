"""A stand-in for the Notion API, as awkward as the real one. docs/sandbox.md is its manual."""

from lore_notion.sandbox.behaviour import Behaviour
from lore_notion.sandbox.exchange import LogEntry
from lore_notion.sandbox.faults import Fault
from lore_notion.sandbox.person import Person
from lore_notion.sandbox.sandbox import Sandbox
from lore_notion.sandbox.server import serve
from lore_notion.sandbox.times import ManualClock

__all__ = ["Behaviour", "Fault", "LogEntry", "ManualClock", "Person", "Sandbox", "serve"]
