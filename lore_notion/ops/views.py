"""Giving an existing vault the views and the guide that a new one gets."""

from contextlib import closing
from typing import TypedDict

from lore_notion.migrations import run
from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import count_of, one_line
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.plans import Confirmed
from lore_notion.runtime.connect import connect
from lore_notion.runtime.session import VaultSession
from lore_notion.sync import setup, view_setup
from lore_notion.sync.guide import GUIDE_TITLE
from lore_notion.sync.upgrade import Upgrade
from lore_notion.vault.in_words import restate_facts


class ViewJson(TypedDict):
    database: str  # its title
    name: str


class AddViewsResult(Result):
    applied: bool
    views: list[ViewJson]  # to add or, once applied, added
    guide: bool
    columns: dict[str, list[str]]  # by their database's title


@operation("vault add-views", writes=True, mcp=False, admin=True, example={"yes": True})
def add_views(session: VaultSession, given: Confirmed) -> Answer[AddViewsResult]:
    """Add the views and the guide page that the vault lacks. It plans until --yes.

    The columns that they show come with them, and the first time so do icons and descriptions.
    Your own views stay as they are, and so do your changes to Lore's.
    """
    vault, settings = session.vault, session.settings
    if (page_id := settings.vault.page_id) is None:
        raise InvalidInput(
            "This vault is only on this machine, so it has no views.",
            hint="`lore init <page link>` uploads it, and adds them.",
        )
    with session.frontend.sync_progress(vault) as tick:
        run.refresh(vault, tick)
    binding = vault.cache.state.binding()
    lacking = setup.missing_columns(binding, [], settings.vault.databases, everything=False)
    if given.yes:
        run.require_writable(vault)
        run.apply_schema(vault, Upgrade(setup.Additions(binding.layout, [], lacking), {}))
        binding, session.reason = vault.cache.state.binding(), "vault add-views"
        with session.writing():
            restate_facts(session)
        session.frontend.push(vault, session.touched)
    runner = connect(settings, clock=vault.clock, transport=vault.transport)
    with closing(runner.gateway):
        version = runner.gateway.markdown_version
        plan = runner.run(view_setup.plan_views(page_id, binding, version))
        added = view_setup.AddedViews(plan.missing, plan.guide is None, plan.refusals)
        if given.yes:
            added = runner.run(view_setup.add_views(page_id, binding, plan, version))
    titles = {database: one_line(source.title) for database, source in binding.sources.items()}
    data: AddViewsResult = {
        "applied": given.yes,
        "views": [{"database": titles[v.database], "name": v.view.name} for v in added.views],
        "guide": added.guide,
        "columns": {titles[database]: names for database, names in lacking.items()},
    }
    lines = [f"- {each['database']}: the view {each['name']}" for each in data["views"]]
    lines += [f"- {title}: columns {', '.join(names)}" for title, names in data["columns"].items()]
    lines += ["- Any icons and descriptions that are missing"] * bool(plan.undescribed)
    lines += [f'- The page "{GUIDE_TITLE}"'] * added.guide
    headline = (
        ("Added:" if given.yes else "Would add:")
        if lines
        else "Nothing was added."
        if added.refusals
        else "Nothing is missing."
    )
    footer = "Add --yes to do it." if lines and not given.yes else ""
    failure = ""
    if added.refusals:
        failure = (
            f"Notion refused {count_of(len(added.refusals), 'step')}. The vault works as before."
        )
    return Answer(headline, data, "\n".join(lines), footer, added.refusals, failure)
