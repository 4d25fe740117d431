"""What can happen in one step. Each move takes the world, and a random source of its own."""

from lore_notion.sandbox import Fault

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
    opening = rng.choice(("", "", "# Notes\n\n", "- "))
    lines = [f"Made {new('body')} of List<String>" for _ in range(rng.choice((0, 1, 3)))]
    collection = rng.choice(("memories", "memories", "tasks", "decisions"))
    replica.create(
        collection, f"Made {new('Title')}", opening + "\n\n".join(lines) if lines else None
    )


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
        world.edit(replica, row, Title=f"Called {world.ledger.new_mark('Title')}")


@move(4)
def retag(world, rng):
    replica, row = world.pick(rng)
    if row:
        world.edit(replica, row, Tags=_retagged(world, rng, row.members("Tags")))


@move(6)
def rewrite(world, rng):
    replica, row = world.pick(rng)
    if row and replica.cache.pages.awaits_first_body(row.key):
        replica.append(row.id, f"Line {world.ledger.new_mark('body')}")
    elif row:
        world.edit(replica, row, body=_rewritten(world, rng, row.body))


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
    new = world.ledger.new_mark
    collection = rng.choice(("memories", "tasks", "decisions"))
    database = world.team.db(collection)
    title = {world.column(database, "Title"): f"Typed {new('Title')}"}
    world.team.ada.add_row(database, title, f"Typed {new('body')}")


@move(4)
def person_edits_cells(world, rng):
    if page := world.pick_page(rng):
        field = rng.choice(("Title", "Tags"))
        name = world.column(world.database_of(page), field)
        before = world.team.notion.cells(page).get(name)
        after = f"Renamed {world.ledger.new_mark('Title')}" if field == "Title" else None
        after = after or _retagged(world, rng, before or [])
        world.ledger.overwrite(before, after)
        world.ledger.wrote(None, page, [field], after)
        world.team.ada.edit(page, {name: after})


@move(4)
def person_edits_body(world, rng):
    if page := world.pick_page(rng):
        before = world.team.notion.body(page)
        after = _rewritten(world, rng, before)
        world.ledger.overwrite(before, after)
        world.team.ada.edit(page, body=after)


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
        world.copies.add(world.team.ada.duplicate(page))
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


def _rewritten(world, rng, body):
    lines = [line for line in body.split("\n") if line]
    at = rng.randrange(len(lines)) if lines else 0
    how = rng.choice(("append", "append", "replace", "insert", "delete")) if lines else "append"
    if how == "delete":
        del lines[at]
    else:
        at = len(lines) if how == "append" else at
        lines[at : at + (how == "replace")] = [f"Line {world.ledger.new_mark('body')}"]
    return "\n\n".join(lines)
