"""Filling in synopses: by a language model, from the body's own words, or with a placeholder."""

from concurrent.futures import ThreadPoolExecutor

import pydantic

from lore_notion.cache.state_keys import Notice
from lore_notion.llm.backends import ModelFailure
from lore_notion.migrations.draft import Draft
from lore_notion.migrations.registry import migration
from lore_notion.model.bodies import current_start
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.synopsis import extracted
from lore_notion.model.text import one_line, printable, utf16_length
from lore_notion.vault.scopes import is_host

PLACEHOLDER = "[awaiting backfill]"

_TO_BE_WRITTEN = "(the model writes this when the plan is applied)"
_LONGEST_INPUT = 12_000
_FAILURES_IN_A_ROW = 12


class Synopsis(pydantic.BaseModel):
    synopsis: str = pydantic.Field(min_length=1)


def lacks_synopsis(row: Row) -> bool:
    return row.text(Field.SYNOPSIS).strip() in ("", PLACEHOLDER)


@migration(130, needs_body=lacks_synopsis)
def backfill_synopses(draft: Draft) -> None:
    """Give memories that have no synopsis one."""
    backend, cap = draft.choices.synopsis_backend, draft.session.settings.memory.synopsis_max_chars
    rows = list(filter(lacks_synopsis, draft.rows("memory")))
    # What stays on this machine is not shown to a model, which may be anywhere.
    asked = {
        row.id: row for row in rows if backend == "model" and row.body and not is_host(row.local)
    }
    for row in (row for row in rows if row.id not in asked):
        text = PLACEHOLDER if backend == "placeholder" else extracted(row.body, cap)
        if text and not credentials_in(text):
            draft.change(row, {Field.SYNOPSIS: text})
    if draft.choices.model:
        _ask_model(draft, [*asked.values()], cap)
    else:
        for row in asked.values():
            draft.change(row, {Field.SYNOPSIS: _TO_BE_WRITTEN})


def _ask_model(draft: Draft, rows: list[Row], cap: int) -> None:
    model, size = draft.choices.model, draft.choices.batch_size
    assert model
    task = (
        f"Write a synopsis of this team memory, in its language, in at most {cap} characters. "
        "State the lasting fact, decision or constraint. Do not narrate, and add nothing."
    )

    def ask(row: Row) -> str | ModelFailure:
        given = {"title": row.title, "text": current_start(row.body, _LONGEST_INPUT)}
        try:
            text = one_line(model.ask(task, given, Synopsis).synopsis)
        except ModelFailure as failure:
            return failure
        if not text or utf16_length(text) > cap or credentials_in(text) or printable(text) != text:
            return ModelFailure(f"{model.name}'s synopsis is blank, too long, or not plain text.")
        return text

    failures: list[ModelFailure] = []
    streak = 0
    with ThreadPoolExecutor(size) as pool:
        for batch in (rows[at : at + size] for at in range(0, len(rows), size)):
            given_up = streak >= _FAILURES_IN_A_ROW
            answers = (
                [ModelFailure("The model kept failing.")] * len(batch)
                if given_up
                else pool.map(ask, batch)
            )
            for row, answer in zip(batch, answers, strict=True):
                if isinstance(answer, ModelFailure):
                    failures.append(answer)
                    draft.skip(row, answer.message)
                else:
                    draft.change(row, {Field.SYNOPSIS: answer})
                streak = streak + 1 if isinstance(answer, ModelFailure) else 0
    state = draft.session.cache.state
    if failures:
        message = (
            f"The model gave no synopsis for {len(failures)} of {len(rows)} rows. {failures[0]}"
        )
        state.raise_notice(Notice.LANGUAGE_MODEL_FAILED, message, draft.session.now)
    else:
        state.clear_notice(Notice.LANGUAGE_MODEL_FAILED)
