"""What must be true of a simulated team: after each step, and once it has come to rest."""

from collections import Counter
from itertools import pairwise

from lore_notion.document.read import parse
from lore_notion.document.tree import walk
from lore_notion.document.write import write
from lore_notion.model.registry import COLLECTIONS
from tests.simulation import ledger
from tests.simulation.content import DATE
from tests.simulation.ledger import MARK, marks_in


def never_goes_back(world, replica, rows):
    """What a replica has seen in Notion stays until Notion itself loses it."""
    held = world.held[replica.name]
    for row in rows:
        now = marks_in(row.base)
        for mark in held.get(row.key, set()) - now - world.ledger.replaced:
            gone = mark not in marks_in(_page(world, row.id))
            assert gone or world.ledger.raced(mark, world.ledger.made[mark]), (
                f"{replica.name} went back to before {mark} in {row.id}"
            )
        held[row.key] = now


def judge(world):
    notion = world.team.notion
    pages = {
        page: _page(world, page, database)
        for database in notion.databases(world.team.page).values()
        for page in notion.rows(database, include_trashed=True)
    }
    for replica in world.replicas:
        replica.check()
        _equals_notion(world, replica, pages)
    _nothing_lost(world, pages)
    _links_kept(world, pages)
    _nothing_doubled(world, pages)
    _counters(world, pages)
    world.content.judge(pages)


def _page(world, page, database=None):
    """Its cells by field name, with links to split databases joined, and its body."""
    notion = world.team.notion
    fields = {name: field for (db, field), name in world.renamed.items() if db == database}
    values = {"body": notion.body(page), "archived": notion.in_trash(page)}
    for name, value in notion.cells(page).items():
        name = fields.get(name, name).removesuffix(" Task").removesuffix(" Decision")
        values[name] = [*values.get(name, ()), *value] if isinstance(value, list) else value
    if isinstance(dates := values.get(DATE), dict):
        values[DATE] = dates["start"]
    return {name: value for name, value in values.items() if value}


def _equals_notion(world, replica, pages):
    rows = {row.id: row for row in replica.cache.rows.each() if row.live}
    live = {page: values for page, values in pages.items() if "archived" not in values}
    assert rows.keys() == live.keys(), f"{replica.name} differs in {rows.keys() ^ live.keys()}"
    for page, values in live.items():
        row = rows[page]
        for name in row.record.fields:
            if name != "Kind" or not COLLECTIONS[row.database].kind:
                ours, theirs = (_sorted(side.get(name)) for side in (row.local, values))
                if name in row.record.links and ours:
                    # A row that was archived before it was sent has no page to link to.
                    ours = [link for link in ours if not _never_sent(replica, link)] or None
                assert ours == theirs, (
                    f"{replica.name}: {name} of {page} is {ours!r}, not {theirs!r}"
                )


def _never_sent(replica, row_id):
    row = replica.row(row_id)
    return row is not None and row.base is None and row.archived


def _sorted(value):
    return sorted(value) if isinstance(value, list) else value


def _nothing_lost(world, pages):
    kept = marks_in(pages) | world.ledger.replaced
    for replica in world.replicas:
        kept |= marks_in(replica.conflicts())
        # A row that was archived before it was ever sent has no business in Notion.
        kept |= marks_in([row.local for row in replica.cache.rows.each() if row.archived])
    for mark, field in world.ledger.made.items():
        if field and mark not in kept:
            assert world.ledger.raced(mark, field), f"{mark} in {field} is lost"
            world.ledger.limits[ledger.RACE] += 1


def _links_kept(world, pages):
    ever_trashed = {replica.row(row).id if replica else row for replica, row in world.trashed}

    def explain(replica, row, field, targets):
        conflicted = any(c.field == field for c in replica.cache.conflicts.of_row(row.key))
        if row.base is None or conflicted or (row.archived and row.id in ever_trashed):
            return
        if any(world.ledger.raced(target, field) for target in targets):
            world.ledger.limits[ledger.RACE] += 1
        else:
            assert set(targets) & ever_trashed, f"{field} of {row.id} lost its link to {targets}"
            world.ledger.limits[ledger.HIDDEN_LINK] += not replica.row(targets[0]).archived

    for replica, row_id, target in world.linked:
        row, target = replica.row(row_id), replica.row(target).id
        if target not in pages.get(row.id, {}).get("Affects", ()):
            explain(replica, row, "Affects", [target])
    for replica, row_id, name in world.filed:
        row = replica.row(row_id)
        named = [page for page, values in pages.items() if values.get("Name") == name]
        if not set(named) & set(pages.get(row.id, {}).get("Project", ())):
            if row.id in ever_trashed:  # its twin project may have been merged while it was away
                continue
            explain(replica, row, "Project", named)
    assert world.hub_topics <= set(pages[world.hub]["Topic"]), "links past the 25th were dropped"
    for values in pages.values():
        if "Object" in values:
            named = [row for replica in world.replicas if (row := replica.row(values["Object"]))]
            # A row that was archived before it was sent has no page id to give.
            excused = any(row.base is None or row.id in ever_trashed for row in named)
            assert values["Object"] in pages or excused, "a fact names a provisional id"


def _nothing_doubled(world, pages):
    live = {p: v for p, v in pages.items() if "archived" not in v and p not in world.copies}
    receipts = Counter(values["Lore ID"] for values in live.values() if "Lore ID" in values)
    for page, values in live.items():
        for mark, count in Counter(MARK.findall(values.get("body", ""))).items():
            back = world.ledger.brought_back[mark]
            if 1 < count <= len(back) and not _has_equal_neighbours(values["body"], mark):
                world.ledger.limits[ledger.BOTH_KEPT] += 1
            elif count > 1:
                assert mark in world.ledger.very_late, f"{mark} stands {count} times in {page}"
                world.ledger.limits[ledger.VERY_LATE] += 1
        if receipts[values.get("Lore ID")] > 1:
            assert values["Lore ID"] in world.ledger.very_late, f"{page} was created twice"
            world.ledger.limits[ledger.VERY_LATE] += 0.5
    projects = [live[page] for page in world.team.notion.rows(world.team.db("projects"))]
    for name, count in Counter(values["Name"] for values in projects).items():
        late = any(v["Name"] == name and v["Lore ID"] in world.ledger.very_late for v in projects)
        duplicates = [page for page, values in live.items() if values.get("Name") == name]
        assert count == 1 or late, f"{duplicates} are all called {name}"


def _has_equal_neighbours(body, mark):
    """Two equal additions at one place should have merged into one."""
    tree = parse(body)
    pairs = (pair for side in (tree, *(b.children for b in walk(tree))) for pair in pairwise(side))
    return any(one == other and mark in write((one,)) for one, other in pairs)


def _counters(world, pages):
    by_page = {}
    for replica, row_id in world.counted:
        by_page.setdefault(replica.row(row_id).id, []).append(replica)
    ever_trashed = {replica.row(row).id if replica else row for replica, row in world.trashed}
    for page, counters in by_page.items():
        if page in pages and page not in world.copies:
            missing = 1 + len(counters) - pages[page].get("Seen Count", 1)
            if missing < 0:
                assert page in world.ledger.very_late, (
                    f"Seen Count of {page} counts something twice"
                )
                world.ledger.limits[ledger.VERY_LATE] -= missing
            elif missing and page not in ever_trashed:
                assert len(set(counters)) > 1 or page in world.ledger.very_late, (
                    "an increment is lost"
                )
                world.ledger.limits[ledger.COUNTER] += missing
