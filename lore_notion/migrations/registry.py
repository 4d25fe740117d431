"""The migrations, in the order in which they run. A new one is a decorated function."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from lore_notion.migrations.conditions import read_condition
from lore_notion.migrations.draft import Draft, Request
from lore_notion.model.errors import InvalidInput
from lore_notion.model.plan import Plan, Step
from lore_notion.model.row import Row
from lore_notion.model.values import difference, picked

Function = Callable[[Draft], None]
Takes = Literal["", "path", "text", "texts"]


@dataclass(frozen=True, slots=True)
class Migration:
    name: str  # its flag, less the dashes
    order: int
    function: Function
    needs_body: Callable[[Row], bool] | None  # of which rows in scope
    takes: Takes  # what follows its flag

    @property
    def summary(self) -> str:
        return (self.function.__doc__ or "").partition("\n")[0]

    @property
    def is_repair(self) -> bool:
        """A repair also covers the rows with no project. An operator's own migration does not."""
        return self.takes in ("", "path")


_DECLARED: list[Migration] = []


def migration(
    order: int, needs_body: Callable[[Row], bool] | None = None, *, takes: Takes = ""
) -> Callable[[Function], Function]:
    def declare(function: Function) -> Function:
        name = function.__name__.rstrip("_").replace("_", "-")
        _DECLARED.append(Migration(name, order, function, needs_body, takes))
        return function

    return declare


def migrations() -> dict[str, Migration]:
    for module in ("topics", "memories", "facts", "synopses", "edits", "moves"):
        importlib.import_module(f"{__package__}.{module}")
    return {each.name: each for each in sorted(_DECLARED, key=lambda each: each.order)}


def plan_request(
    draft: Draft, request: Request, exempt: Callable[[Row], bool] = lambda row: False
) -> None:
    """Each migration sees what the ones before it would do."""
    scope, first_step = draft.project_scope, len(draft.steps)
    own_scope = replace(scope, with_unscoped=draft.choices.include_unscoped)
    chosen = [each for each in migrations().values() if each.name in request.arguments]
    try:
        planned = dict(draft.planned)
        draft.pick([read_condition(draft.session, text, planned) for text in request.where], exempt)
        for each in chosen:
            draft.project_scope = scope if each.is_repair else own_scope
            draft.arguments = request.arguments[each.name]
            each.function(draft)
    except InvalidInput as error:
        place = f"{request.place}: " if request.place else ""
        raise type(error)(f"{place}{error.message}", hint=error.hint) from None
    repairs = any(each.is_repair for each in chosen)
    if request.where and len(draft.steps) == first_step:
        draft.project_scope = scope if repairs else own_scope
        _say_if_nothing_matches(draft)
    if not repairs:
        draft.steps[first_step:] = _one_for_each_row(draft.steps[first_step:])
    draft.project_scope = scope


def summary_of(draft: Draft, what: str) -> str:
    project = draft.project_scope.project
    return f"Migrate {f'the project {project.title}' if project else 'the whole vault'}: {what}"


def plan_of(draft: Draft, what: str) -> Plan:
    skipped = list(dict.fromkeys(draft.skipped))
    return Plan("migration", summary_of(draft, what), draft.steps, skipped, restores=True)


def _say_if_nothing_matches(draft: Draft) -> None:
    if any(draft.picked_rows()):
        return
    draft.project_scope = replace(draft.project_scope, with_unscoped=True)
    advice = [condition.doubt for condition in draft.conditions]
    if any(draft.picked_rows()):
        advice.append("Some with no project do; --include-unscoped adds them.")
    filter_text = " and ".join(condition.text for condition in draft.conditions)
    draft.remark(filter_text, " ".join(["the filter matches no rows in scope.", *advice]).strip())


def _one_for_each_row(steps: list[Step]) -> list[Step]:
    """Creates come first. An operator's own steps need no other order."""
    joined: dict[str, Step] = {}
    for step in (step for step in steps if step.before is not None):
        first = joined.get(step.row_id, step)
        before, after = (step.before or {}) | (first.before or {}), first.after | step.after
        change = difference(before, after)
        joined[step.row_id] = replace(
            step, title=first.title, after=change, before=picked(before, change)
        )
    creates = [step for step in steps if step.before is None]
    return [*creates, *(step for step in joined.values() if step.after)]
