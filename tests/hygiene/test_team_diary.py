"""The Upkeep diary row is told apart from a person's memory of the same title."""

from tests.hygiene.test_dream_merges import settle
from tests.hygiene.test_sweeps import RUNNER, sweep


def test_a_memory_that_is_called_upkeep_diary_is_left_alone(team, here):
    here.configure(RUNNER)
    saved = here.do("memory save", title="Upkeep diary", content="Boiler.", keywords="boiler")
    settle(team, here)
    sweep(here, "dream")
    row = here.row(saved["id"])
    assert (row.text("Keywords"), row.text("Expires At")) == ("boiler", "")
