"""Gives a vault its views, descriptions and guide. Sync needs none, so a refusal stops nothing."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from lore_notion.document.tree import Version
from lore_notion.model.binding import Binding
from lore_notion.notion import databases, views
from lore_notion.notion.calls import Task
from lore_notion.notion.errors import NotionError, Refused
from lore_notion.notion.views import View
from lore_notion.sync.guide import Guide, create_guide, find_guide, list_in_guide
from lore_notion.sync.standard_views import StandardView, standard_views


@dataclass(frozen=True, slots=True)
class ViewPlan:
    missing: list[StandardView]
    unlisted: list[StandardView]  # there already, but not in the guide
    guide: Guide | None  # None is to be written
    undescribed: list[str]  # the databases whose icon and descriptions are to be filled in
    refusals: list[str]


@dataclass(slots=True)
class AddedViews:
    views: list[StandardView] = field(default_factory=list)
    guide: bool = False
    refusals: list[str] = field(default_factory=list)


def plan_views(
    page_id: str, binding: Binding, version: Version, new: Collection[str] | None = None
) -> Task[ViewPlan]:
    """With `new`, it is only for those databases, which were just made with their descriptions."""
    guide = yield from find_guide(page_id, version)
    wanted = [
        view
        for view in standard_views(binding)
        if (view.database in new if new is not None else not (guide and guide.lists(view)))
    ]
    first_time = guide is None and new is None
    ours = [name for name, source in binding.sources.items() if source.made_by_lore]
    plan = ViewPlan([], [], guide, ours if first_time else [], [])
    for database in dict.fromkeys(view.database for view in wanted):
        source = binding.sources[database]
        try:
            held = yield from views.views_of(source.database_id, source.data_source_id)
        except Refused as error:
            plan.refusals.append(f'The views of "{source.title}" were not read. {error.message}')
            continue
        for view in (view for view in wanted if view.database == database):
            is_there = any(_is_same(view.view, other) for other in held)
            (plan.unlisted if is_there else plan.missing).append(view)
    return plan


def _is_same(ours: View, held: View) -> bool:
    """By its name, or else by what it shows."""
    alike = (held.type, held.filter, held.sorts) == (ours.type, ours.filter, ours.sorts)
    return held.name.strip().casefold() == ours.name.casefold() or (
        alike and bool(ours.filter or ours.sorts or held.configuration == ours.configuration)
    )


def add_views(page_id: str, binding: Binding, plan: ViewPlan, version: Version) -> Task[AddedViews]:
    """The guide comes last, so a run that is cut short is finished by the next."""
    added = AddedViews(refusals=list(plan.refusals))
    for source in (binding.sources[database] for database in plan.undescribed):
        yield from _noting(
            added, f'The descriptions of "{source.title}"', databases.describe(source)
        )
    for view in reversed(plan.missing):  # each becomes the first tab
        source = binding.sources[view.database]
        create = views.create_view(source.database_id, source.data_source_id, view.view)
        if (yield from _noting(added, f'The view "{view.label}"', create)):
            added.views.insert(0, view)
    there = [*added.views, *plan.unlisted]
    if plan.guide is None:
        guide = create_guide(page_id, binding, there, version)
        added.guide = yield from _noting(added, "The guide page", guide)
    elif new := [view for view in there if not plan.guide.lists(view)]:
        with suppress(Refused):  # a locked guide: the views are then known by their names
            yield from list_in_guide(plan.guide, new, version)
    return added


def _noting(added: AddedViews, what: str, write: Task[None]) -> Task[bool]:
    try:
        yield from write
    except Refused as error:
        added.refusals.append(f"{what} could not be added. {error.message}")
        return False
    return True


def add_to_new_databases(
    page_id: str, binding: Binding, new: Collection[str], version: Version
) -> Task[AddedViews]:
    """For `lore init`, which has made a working vault by now and must not fail."""
    try:
        plan = yield from plan_views(page_id, binding, version, new)
        return (yield from add_views(page_id, binding, plan, version))
    except NotionError as error:
        return AddedViews(refusals=[f"Not all of the views were added. {error.message}"])
