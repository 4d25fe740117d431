"""Gives a replay what the recorded workspace already held: its users, and pages made earlier."""

import re

from lore_notion.sandbox.model import plain_text
from tests.sandbox.replay import FORMULA_PART, dashed, walk

_NAMED_IN_404 = re.compile(r'your integration "(.*)"')


def set_up(replay):
    _add_users(replay)
    made = {e["response"]["id"] for e in replay.exchanges if _creates(e)}
    described = {o["id"]: o for o in replay.objects if o.get("object") == "page"}
    parents = [o["page_id"] for o in replay.objects if o.get("type") == "page_id"]
    read = [e["response"]["id"] for e in replay.exchanges if _reads_a_page(e)]
    for page_id in map(dashed, [*parents, *read]):
        if page_id not in made:
            _add_page(replay, page_id, described)


def _creates(exchange):
    return exchange["method"] == "POST" and exchange["path"] == "/v1/pages"


def _reads_a_page(exchange):
    return exchange["method"] == "GET" and exchange["response"]["object"] == "page"


def _add_users(replay):
    notion = replay.notion
    errors = [_NAMED_IN_404.search(o.get("message", "")) for o in replay.objects]
    name = next((match[1] for match in errors if match), "Example Connection")
    replay.http.headers["Authorization"] = f"Bearer {notion.add_token(name)}"
    replay.bot_id = replay.http.get("/v1/users/me").json()["id"]
    with notion.turn() as space:
        space.name = "Example Workspace"
        for user in walk([exchange["response"] for exchange in replay.exchanges]):
            if user.get("object") == "user" and user.get("type") == "person":
                person = space.person_named(user["name"])
                person.email = user["person"]["email"]
                replay.pair(user["id"], person.id)
    for exchange in replay.exchanges:
        if exchange["method"] != "GET" and "last_edited_by" in exchange["response"]:
            replay.pair(exchange["response"]["last_edited_by"]["id"], replay.bot_id)


def user_for(replay, space, recorded):
    if recorded["id"] not in replay.ours:
        is_bot = recorded["id"].endswith("00f1")
        replay.pair(recorded["id"], replay.bot_id if is_bot else space.add_user("Someone").id)
    return space.users[replay.ours[recorded["id"]]]


def _add_page(replay, page_id, described):
    if page_id in replay.ours:
        return
    page = described.get(page_id)
    parent = page and page["parent"].get("page_id")
    if parent:
        _add_page(replay, parent, described)
    title = plain_text(page["properties"]["title"]["title"]) if page else "Tests"
    ours = replay.notion.person().create_page(title, parent and replay.ours[parent])
    replay.pair(page_id, ours)
    if page:
        with replay.notion.turn() as space:
            node = space.nodes[ours]
            node.created_by = user_for(replay, space, page["created_by"])
            node.edited_by = user_for(replay, space, page["last_edited_by"])
            if node.parent:
                recorded = described[parent]["last_edited_by"]
                node.parent.edited_by = user_for(replay, space, recorded)


def add_database(replay, recording):
    """The database with every type of property, which its owner had made in Notion's interface."""
    rows, source = (exchange["response"] for exchange in recording["exchanges"][:2])
    columns = source["properties"]
    names = {column["id"]: name for name, column in columns.items()}
    specs = {name: {column["type"]: column[column["type"]]} for name, column in columns.items()}
    formula = FORMULA_PART.sub(
        lambda match: f'prop("{names[match[1]]}")', columns["Formula"]["formula"]["expression"]
    )
    specs["Formula"] = {"formula": {"expression": formula}}
    status = columns["Status"]["status"]
    groups = {id: group["name"] for group in status["groups"] for id in group["option_ids"]}
    options = [option | {"group": groups[option["id"]]} for option in status["options"]]
    specs["Status"] = {"status": {"options": options}}
    del specs["Relation"], specs["Relation two-way"]
    rollup = specs.pop("Rollup")

    def send(method, path, **body):
        return replay.http.request(method, f"/v1/{path}", json=body).raise_for_status().json()

    home = source["database_parent"]["page_id"]
    _add_page(replay, home, {})
    database = send(
        "POST",
        "databases",
        parent={"page_id": replay.ours[home]},
        title=source["title"],
        initial_data_source={"properties": specs},
    )
    ours = database["data_sources"][0]["id"]
    replay.pair(source["id"], ours)
    back = {"synced_property_name": "Relation two-way"}
    relation = {"relation": {"data_source_id": ours, "dual_property": back}}
    send("PATCH", f"data_sources/{ours}", properties={"Relation": relation, "Rollup": rollup})
    with replay.notion.turn() as space:
        node = space.nodes[ours]
        node.created_by = node.edited_by = user_for(replay, space, source["created_by"])
        node.rows_ever = rows["results"][-1]["properties"]["ID"]["unique_id"]["number"] - 1
    for row in reversed(rows["results"]):
        typed = {name: row["properties"][name] for name in ("Title", "Text", "Number", "Checkbox")}
        send("POST", "pages", parent={"data_source_id": ours}, properties=typed)
