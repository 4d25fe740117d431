"""A plan's steps are stored under the keys that earlier releases read and write."""

import json

from lore_notion.model.dream import Diary, Note, State
from lore_notion.model.plan import Run, Step, TrashGuard

STEP = Step("a", "memories", "Old", {"archived": True}, {}, TrashGuard.UNLESS_USED, "", "b")
STORED = {
    "row_id": "a",
    "collection": "memories",
    "title": "Old",
    "after": {"archived": True},
    "before": {},
    "caution": 1,
    "created_at": "",
    "heir": "b",
}


def test_a_step_of_a_run_keeps_its_stored_keys(here):
    here.cache.runs.add(Run("run", "dream", "Merge", "test", 0), [STEP])
    assert json.loads(here.cache.db.value("SELECT step FROM steps")) == STORED
    assert [step for _, step in here.cache.runs.next_steps("run", 9)] == [STEP]


def test_a_step_of_a_dream_note_keeps_its_stored_keys(here):
    note = Note("merge", State.PROPOSED, "Old", "alike", [1], steps=[STEP])
    diary = Diary("night", 0, "all", None, 0, [note])
    for save in (here.cache.dreams.add, lambda diary: here.cache.dreams.update(diary, note)):
        save(diary)
        assert json.loads(here.cache.db.value("SELECT note FROM dream_notes"))["steps"] == [STORED]
        assert here.cache.dreams.get("night") == diary
