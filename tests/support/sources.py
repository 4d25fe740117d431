"""A small handbook in the sandbox, and what a mirror of any source should hold."""

from types import SimpleNamespace

from lore_notion.sandbox.model import Page

EXPENSES = """\
Ask before you spend.
## Travel
Trains under six hours are preferred to flights.
### Hotels
The nightly cap is 180 euros in Amsterdam.
## Equipment
<table header-row="true">
<tr><td>Item</td><td>Budget</td></tr>
<tr><td>Monitor</td><td>400 euros</td></tr>
</table>"""


def page(person, title, parent=None, body=""):
    made = person.create_page(title, parent)
    if body:
        person.append(made, body)
    return made


def handbook(team):
    """Its last edit is some minutes old."""
    ada, made = team.ada, SimpleNamespace()
    made.top = page(ada, "Handbook", body="Welcome aboard.")
    made.policies = page(ada, "Policies", made.top)
    made.expenses = page(ada, "Expenses", made.policies, EXPENSES)
    made.leave = page(ada, "Leave", made.policies, "Everybody has thirty days of holiday.")
    made.rota = page(ada, "On call", made.top, "The pager changes hands on Tuesdays.")
    columns = {"Severity": ("select", ["SEV1", "SEV2"]), "Cause": "rich_text"}
    made.incidents = ada.create_database(made.top, "Incidents", columns, inside="column")
    cells = {"Name": "Checkout outage", "Severity": "SEV1", "Cause": "An expired certificate"}
    made.outage = ada.add_row(made.incidents, cells, "We now renew it by a cron job.")
    team.wait(300)
    return made


def with_sources(replica, **sources):
    replica.configure(
        {"sources": [{"name": n, "notion": id_} for n, id_ in sources.items()] or None}
    )
    return replica


def synced(replica, **how):
    """`lore sync`, once Notion's queries have caught up."""
    replica.team.wait(replica.team.notion.behaviour.query_lag_s)
    answer = replica.ask("sync", **how)
    assert not answer.failure
    return answer.data


def documents(replica, query, **how):
    return replica.do("query search", query=query, **how)["documents"]


def found(replica, query, **how):
    return [each["title"] for each in documents(replica, query, **how)]


def in_notion(team, *roots):
    """By id, the title, parent page or database, and body of each page that a source shows."""
    with team.notion.turn() as space:
        shown = [
            (node.id, node.title, _holder(node, roots))
            for node in space.nodes.values()
            if isinstance(node, Page) and _is_under(node, roots)
        ]
    return {id_: (title, holder, _own_text(team.notion.body(id_))) for id_, title, holder in shown}


def mirrored(replica):
    documents = replica.cache.documents
    shown = {root.id for root in documents.roots().values() if root.name and not root.lost_at}
    return {
        each.id: (each.title, "" if each.is_root else each.parent, _own_text(each.body))
        for each in documents.each()
        if each.root in shown and each.spec.searched
    }


def _is_under(node, roots):
    if node.in_trash or node.hidden:
        return False
    for above in node.lineage():
        if getattr(above, "archived", False):
            return False
        if above.id in roots:
            return True
    return False


def _holder(node, roots):
    above = (each for each in node.lineage() if each is not node and not hasattr(each, "content"))
    return "" if node.id in roots else next(above).id


def _own_text(body):
    """Without the tags of sub-pages, whose titles change with no edit to this page."""
    return [line for line in body.splitlines() if not line.lstrip().startswith("<")]
