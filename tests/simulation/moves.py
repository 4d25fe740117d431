"""What can happen in one step. Each move takes the world, and a random source of its own."""

from dataclasses import replace

from lore_notion.document.read import parse
from lore_notion.document.tree import TEXT_BLOCKS, Mark, Type, Version, spliced, tidy
from lore_notion.document.write import write
from lore_notion.sandbox import Fault
from lore_notion.store.conflicts import current_value, resolve
from lore_notion.sync.recover import UNSURE
from tests.simulation.content import DATE
from tests.simulation.ledger import MARK, marks_in
from tests.support.documents import block_at, editable

PROJECTS = ("Billing", "Web", "Platform")
MOVES = {}


def move(weight):
    def register(function):
        MOVES[function.__name__] = (function, weight)
        return function

    return register


@move(60)
def work(world, rng):
    """Replicas take turns, each sending one request or handling one answer."""
    few = rng.sample(world.replicas, rng.choice((1, 2, 3)))
    for _ in range(rng.choice((1, 3, 8, 20))):
        world.step(rng.choice(few))


@move(14)
def wait(world, rng):
    world.team.wait(rng.choice((0.5, 1, 1, 2, 2, 5, 5, 15, 40, 100)))


@move(1.5)
def crash(world, rng):
    replica = rng.choice(world.replicas)
    world.happened["crash with a write open"] += bool(replica.cache.outbox.sends())
    world.crash(replica)


@move(1)
def command(world, rng):
    """A command pushes its own row, with no daemon."""
    replica = rng.choice(world.replicas)
    if keys := replica.cache.outbox.row_keys():
        world.crash(replica)
        replica.deliver(replica.cache.rows.at(rng.choice(keys)).id)


@move(4)
def create_memory(world, rng):
    replica, new = rng.choice(world.replicas), world.ledger.new_mark
    blocks = world.writer(rng).page(3) if rng.random() < 0.75 else ()
    collection = rng.choice(("memories", "memories", "tasks", "decisions"))
    row_id = replica.create(collection, f"Made {new('Title')}", write(blocks))
    world.content.replica_wrote(replica, row_id, (), blocks)


@move(3)
def file_under_project(world, rng):
    """Two machines may each make the project, as neither has seen the other's."""
    replica, row = world.pick(rng)
    name = rng.choice(PROJECTS)
    held = [p for p in replica.cache.rows.each("projects") if p.live and p.title == name]
    project = held[0].id if held else replica.create("projects", name)
    if row:
        replica.update(row.id, Project=[*row.members("Project"), project])
        world.filed.append((replica, row.id, name))


@move(1.5)
def create_fact(world, rng):
    replica, row = world.pick(rng)
    if row:
        subject = f"Thing {world.ledger.new_mark('Subject')}"
        replica.create("facts", subject, Predicate="decided_by", Object=row.id, Source=[row.id])


@move(4)
def retitle(world, rng):
    replica, row = world.pick(rng)
    if row:
        words, new = row.title.split(), world.ledger.new_mark("Title")
        at = rng.randrange(len(words) + 1)
        words[at : at + rng.randrange(2)] = [new]
        world.edit(replica, row, Title=" ".join(words) if rng.random() < 0.8 else f"Called {new}")


@move(2)
def reschedule(world, rng):
    replica, row = world.pick(rng)
    if row:
        replica.update(row.id, **{DATE: f"2031-01-2{rng.randrange(10)}"})


@move(4)
def retag(world, rng):
    replica, row = world.pick(rng)
    if row:
        world.edit(replica, row, Tags=_retagged(world, rng, row.members("Tags")))


@move(8)
def rewrite(world, rng):
    replica, row = world.pick(rng)
    if not row:
        return
    before, writer, how = parse(row.body), world.writer(rng), rng.random()
    if how < 0.15 or replica.cache.pages.awaits_first_body(row.key):
        added = writer.block()
        after = (*before, added)
        replica.append(row.id, write((added,)))
    else:
        after = writer.page(2) if how < 0.2 else _edited(writer, before)
        world.edit(replica, row, body=write(after))
    world.content.replica_wrote(replica, row.id, before, after)


@move(3)
def resolve_conflict(world, rng):
    held = [(r, conflict) for r in world.replicas for conflict in r.cache.conflicts.all()]
    held = [(r, c) for r, c in held if c.field in ("body", "Title", DATE)]
    if not held:
        return
    (replica, conflict), keep_ours = rng.choice(held), rng.random() < 0.6
    row = replica.cache.rows.at(conflict.row_key)
    if not row.live:
        return
    if conflict.reason == UNSURE and marks_in(conflict.ours) & (
        marks_in(row.body) - marks_in(conflict.theirs)
    ):
        keep_ours = False  # whoever is asked whether the text arrived can see that it did
    loser = current_value(replica.store, conflict, row) if keep_ours else conflict.ours
    resolve(replica.store, [conflict], replica.vault.cause("test"), keep_ours=keep_ours)
    now = replica.row(row.id)
    world.ledger.overwrite(loser, now.local.get(conflict.field))
    if conflict.field == "body":
        world.content.gave_up(replica, row.id, loser, now.body)
        for mark in marks_in(now.body) - marks_in(row.body):
            world.ledger.brought_back[mark].add(replica.name)
    elif keep_ours:
        world.content.overruled.add((row.id, conflict.field))
    world.happened["kept ours" if keep_ours else "kept theirs"] += 1


@move(2)
def link(world, rng):
    replica, row = world.pick(rng)
    targets = [other for other in world.rows(replica) if row and other.key != row.key]
    if targets:
        target = rng.choice(targets)
        replica.update(row.id, Affects=[*row.members("Affects"), target.id])
        world.linked.append((replica, row.id, target.id))


@move(1)
def add_topic(world, rng):
    """To the row whose links Notion cuts short."""
    replica = rng.choice(world.replicas)
    if (row := replica.row(world.hub)) and row.live:
        topic = replica.create("topics", f"Topic {world.ledger.new_mark('Name')}")
        replica.update(row.id, Topic=[*row.members("Topic"), topic])


@move(2)
def reinforce(world, rng):
    replica, row = world.pick(rng)
    if row and row.collection != "tasks":
        replica.update(row.id, Seen_Count=row.get("Seen Count") + 1)
        world.counted.append((replica, row.id))


@move(1.2)
def archive_or_restore(world, rng):
    replica, row = world.pick(rng, archived=rng.random() < 0.4)
    if row:
        replica.update(row.id, archived=not row.archived)
        world.trashed.append((replica, row.id))


@move(1.5)
def person_adds(world, rng):
    world.person_adds(rng, rng.choice(("memories", "tasks", "decisions")))


@move(5)
def person_edits_cells(world, rng):
    if not (page := world.pick_page(rng)):
        return
    field = rng.choice(("Title", "Title", "Tags", "Tags", DATE))
    name = world.column(world.database_of(page), field)
    before = world.team.notion.cells(page).get(name)
    if field == "Tags":
        after = _retagged(world, rng, before or [])
    elif field == DATE:
        after = world.new_range(rng)
    elif rng.random() < 0.4:
        after = rich_title(world, rng)
    else:
        after = _restyled(world, rng, world.team.notion.cell_json(page, name))
    world.ledger.overwrite(before, after)
    world.team.ada.edit(page, {name: after})
    if field == "Tags":
        world.ledger.wrote(None, page, [field], after)
    else:
        world.content.person_gave(page, field, after)


@move(6)
def person_edits_body(world, rng):
    if not (page := world.pick_page(rng)):
        return
    text, claims = world.team.notion.body(page), world.content.in_notion(page)
    writer, how = world.writer(rng, person=True), rng.random()
    if how < 0.07:
        world.team.ada.append(page, f'<synced_block_reference url="{world.original}"/>')
        world.happened["synced reference"] += 1
    elif how < 0.3:
        world.team.ada.append(page, write((writer.block(),), Version.V2), version="v2")
    else:
        edited = _edited(writer, parse(text))
        world.team.ada.edit(page, body=write(edited, Version.V2), version="v2")
    world.ledger.overwrite(text, world.team.notion.body(page))
    world.content.person_wrote(page, claims)


@move(1.2)
def person_trashes_or_restores(world, rng):
    restoring = rng.random() < 0.45
    if page := world.pick_page(rng, trashed=restoring):
        (world.team.ada.restore if restoring else world.team.ada.trash)(page)
        world.trashed.append((None, page))
        world.happened["restore" if restoring else "trash"] += 1


@move(0.6)
def person_duplicates(world, rng):
    if page := world.pick_page(rng):
        world.copies.add(copy := world.team.ada.duplicate(page))
        world.content.person_wrote(copy)
        world.happened["duplicated page"] += 1


@move(0.5)
def person_renames_column(world, rng):
    database, field = world.team.db("memories"), rng.choice(("Title", "Tags"))
    name = f"{field} {rng.randrange(10**6)}"
    world.team.ada.rename_column(database, world.column(database, field), name)
    world.renamed[database, field] = name
    world.happened["renamed column"] += 1


@move(6)
def spoil_a_write(world, rng):
    replica = rng.choice(world.replicas)
    world.doomed[replica.token] = rng.choice(
        (
            ("lost reply", 0),
            ("lost reply", 0),
            ("timeout", 0),
            ("saved 503", 0),
            ("garbage", 0),
            ("HTML 502", 0),
            ("409", 0),
            ("late commit", rng.choice((1, 5, 30, 100, 170))),
            ("late commit", rng.choice((2, 20, 60, 150, 260))),
        )
    )


@move(1.5)
def outage(world, rng):
    token = rng.choice((None, *(replica.token for replica in world.replicas)))
    during = {"token": token, "duration_s": rng.choice((2, 10, 60))}
    fault = rng.choice((Fault.offline(**during), Fault.error(502, html=True, **during)))
    world.team.notion.inject(fault)


@move(1)
def rate_limit(world, rng):
    token = rng.choice(world.replicas).token
    world.team.notion.inject(Fault.error(429, retry_after=rng.choice((1, 5, 90)), token=token))


def _retagged(world, rng, tags):
    if tags and rng.random() < 0.3:
        return [tag for tag in tags if tag != rng.choice(tags)]
    return [*tags, world.ledger.new_mark("Tags")]


def _edited(writer, blocks):
    """With a block or a table's row changed, added or removed, or only a word's marks changed."""
    rng = writer.rng
    places = editable(blocks)
    if not places or rng.random() < 0.8:
        return writer.edited(blocks)
    path = rng.choice(places)
    if (block := block_at(blocks, path)).type is Type.ROW:
        path = (*path, rng.randrange(len(block.children)))
    if (block := block_at(blocks, path)).type not in (*TEXT_BLOCKS, Type.CELL):
        return writer.edited(blocks)
    mark = rng.choice(list(Mark))
    text = (s._replace(marks=s.marks ^ {mark}) if MARK.fullmatch(s.text) else s for s in block.text)
    return spliced(blocks, path[:-1], path[-1], path[-1] + 1, (replace(block, text=tidy(text)),))


def rich_title(world, rng):
    items = [{"text": {"content": "Typed"}}]
    for _ in range(rng.choice((1, 2, 3))):
        items += [{"text": {"content": " "}}, _styled(rng, world.ledger.new_mark("Title"))]
    if rng.random() < 0.3:
        items += [{"text": {"content": " for "}}, {"mention": {"user": {"id": world.team.ada.id}}}]
    return items


def _styled(rng, word):
    link = {"url": f"https://example.com/{rng.randrange(100)}"} if rng.random() < 0.3 else None
    style = rng.choice(({}, {"bold": True}, {"code": True}, {"italic": True, "color": "red"}))
    return {"text": {"content": word, "link": link}, "annotations": style}


def _restyled(world, rng, items):
    """With a word added, or with the same words and one of them in another style."""
    words = [at for at, item in enumerate(items) if MARK.fullmatch(item["plain_text"])]
    if words and rng.random() < 0.6:
        at = rng.choice(words)
        return [*items[:at], _styled(rng, items[at]["plain_text"]), *items[at + 1 :]]
    return [*items, {"text": {"content": " "}}, _styled(rng, world.ledger.new_mark("Title"))]
