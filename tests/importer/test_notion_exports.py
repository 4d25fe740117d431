"""Notion's export: a page is one row, with its own cells, text and links."""

from tests.hosts.test_install import write
from tests.importer.helpers import (
    A,
    B,
    C,
    D,
    E,
    bodies,
    html,
    html_table,
    rows,
    run,
    title_cell,
    titled,
    titles,
)


def test_a_notion_table_whose_title_is_not_its_first_column(here):
    files = {f"Tasks {A}.csv": "Status,Name\nDone,Paint\n"}
    run(here, "in", files | {f"Tasks {A}/Paint {B}.md": "# Paint\n\nStatus: Done\n\nBlue.\n"})
    assert titles(here) == ["Paint"]


def test_an_html_table_whose_title_is_not_its_first_column(here):
    line = ["<td>Done</td>", title_cell("Paint", f"Tasks%20{A}/Paint%20{B}.html")]
    files = {f"Tasks {A}.html": html("Tasks", html_table(["Status", "Name"], line))}
    run(here, "in", files | {f"Tasks {A}/Paint {B}.html": html("Paint", "<p>Blue.</p>")})
    assert titles(here) == ["Paint"]


def test_an_html_database_in_a_wrapper_is_not_also_a_memory(here):
    table = html_table(["Name"], [title_cell("Paint", f"Tasks/Paint%20{B}.html")])
    files = {
        f"Tasks {A}.html": html("Tasks", f'<div class="collection-content-wrapper">{table}</div>'),
        f"Tasks {A}.csv": "Name\nPaint\n",
        f"Tasks/Paint {B}.html": html("Paint", "<p>Blue.</p>"),
    }
    run(here, "in", files)
    assert titles(here) == ["Paint"]


def test_an_inline_html_database_gives_rows_with_fields(here):
    line = [title_cell("Paint", f"Home%20{A}/Tasks%20{C}/Paint%20{B}.html"), "<td>Done</td>"]
    inline = f'<div id="{C}" class="collection-content"><h4 class="collection-title">Tasks</h4>'
    inline += f"{html_table(['Name', 'Status'], line)}</div>"
    page = html("Paint", "<p>Blue.</p>", "<tr><th>Status</th><td>Done</td></tr>")
    files = {f"Home {A}.html": html("Home", inline), f"Home {A}/Tasks {C}/Paint {B}.html": page}
    run(here, "in", files)
    assert titled(here, "Paint").get("Task State") == "done"


def test_an_html_relation_leads_to_the_exported_project(here):
    pier = f"Projects%20{A}/Pier%20{B}.html"
    task = [title_cell("Paint", f"Tasks%20{C}/Paint%20{D}.html")]
    task += [f'<td><a href="{pier}">Pier, north</a></td>']
    projects = html_table(["Name"], [title_cell("Pier, north", pier)])
    files = {
        f"Projects {A}.html": html("Projects", projects),
        f"Projects {A}/Pier, north {B}.html": html("Pier, north", "<p>Wooden.</p>"),
        f"Tasks {C}.html": html("Tasks", html_table(["Name", "Project"], task)),
        f"Tasks {C}/Paint {D}.html": html("Paint", "<p>Blue.</p>"),
    }
    run(here, "in", files)
    assert titles(here, "projects") == ["Pier, north"]


def test_a_notion_relation_with_no_field_becomes_a_link(here):
    files = {
        f"Tasks {A}.csv": f"Name,Parent item\nPaint,\nSand,Paint (Tasks%20{A}/Paint%20{B}.md)\n",
        f"Tasks {A}/Paint {B}.md": "# Paint\n\nBlue.\n",
        f"Tasks {A}/Sand {C}.md": f"# Sand\n\nParent item: Paint (Paint%20{B}.md)\n\nFine.\n",
    }
    run(here, "in", files)
    assert titled(here, "Paint")["id"] in titled(here, "Sand")["body"]


def test_a_view_that_shows_a_column_which_its_database_hides_adds_no_rows(here):
    files = {
        f"Tasks {A}.csv": "Name,Status\nPaint,Done\n",
        f"Tasks {A}/Paint {B}.md": "# Paint\n\nStatus: Done\nSize: 3\n\nBlue.\n",
        f"Week {C}.md": "# Week\n\nText\n",
        f"Week {C}/View of Tasks {D}.csv": "Name,Size\nPaint,3\n",
    }
    run(here, "in", files)
    assert titles(here) == ["Paint", "Week"]


def test_a_view_of_a_row_that_its_database_filters_out_adds_no_rows(here):
    files = {
        f"Tasks {A}.csv": "Name,Status\nSand,Open\n",
        f"Tasks {A}/Sand {E}.md": "# Sand\n\nStatus: Open\n",
        f"Tasks {A}/Paint {B}.md": "# Paint\n\nStatus: Done\n\nBlue.\n",
        f"Week {C}/View of Tasks {D}.csv": "Name,Status\nPaint,Done\n",
    }
    run(here, "in", files)
    assert titles(here) == ["Paint", "Sand"]


def test_two_databases_of_one_name_keep_their_own_pages(here):
    files = {
        f"Tasks {A}.csv": "Name,Status\nPaint,Done\n",
        f"Tasks {C}.csv": "Name,Status\nPaint,Open\n",
        f"Tasks/Paint {B}.md": "# Paint\n\nStatus: Done\n\nBlue.\n",
        f"Tasks {C[:4]}-{C[-4:]}/Paint {D}.md": "# Paint\n\nStatus: Open\n\nRed.\n",
    }
    run(here, "in", files)
    found = sorted((row.get("Task State", ""), row["body"]) for row in rows(here))
    assert found == [("done", "Blue."), ("open", "Red.")]


def test_rows_of_one_title_whose_cells_start_alike_get_their_own_pages(here):
    files = {
        f"Log {A}.csv": "Name,Week\nStandup,1\nStandup,10\n",
        f"Log {A}/Standup {B}.md": "# Standup\n\nWeek: 10\n\nTenth.\n",
        f"Log {A}/Standup {C}.md": "# Standup\n\nWeek: 1\n\nFirst.\n",
    }
    run(here, "in", files)
    assert [body.split() for body in bodies(here)] == [
        ["First.", "-", "Week:", "1"],
        ["Tenth.", "-", "Week:", "10"],
    ]


def test_a_notion_page_imported_alone_and_then_with_its_database_is_one_row(here):
    page = f"Tasks {A}/Paint {B}.md"
    write(here.project / "in", {page: "# Paint\n\nBlue.\n", f"Tasks {A}.csv": "Name\nPaint\n"})
    run(here, f"in/{page}")
    run(here, "in")
    assert titles(here) == ["Paint"]


def test_a_notion_table_imported_alone_and_then_with_its_pages_is_not_doubled(here):
    files = {f"Tasks {A}/Paint {B}.md": "# Paint\n\nBlue.\n", f"Tasks {A}.csv": "Name\nPaint\n"}
    write(here.project / "in", files)
    run(here, f"in/Tasks {A}.csv")
    run(here, "in")
    assert titles(here) == ["Paint"]


def test_a_notion_table_imported_alone_after_its_pages_warns_of_doubles(here):
    files = {f"Tasks {A}/Paint {B}.md": "# Paint\n\nBlue.\n", f"Tasks {A}.csv": "Name\nPaint\n"}
    assert "may repeat" not in run(here, "in", files)
    plan = here.do("import", path=str(here.project / f"in/Tasks {A}.csv"))
    assert 'may repeat it: "Paint"' in " ".join(plan.get("warnings", []))


def test_a_subpage_with_a_short_id_is_not_an_attachment(here):
    files = {f"Home {A}.md": "# Home\n\nText\n", f"Home {A}/Drains 0b9d2.md": "# Drains\n\nText\n"}
    run(here, "in", files)
    assert titles(here) == ["Drains", "Home"]


def test_a_page_that_no_view_shows_is_a_row_of_its_database(here):
    files = {
        f"Tasks {A}.csv": "Name,Status\nSand,Open\n",
        f"Tasks {A}/Paint {B}.md": "# Paint\n\nStatus: Done\n\nBlue.\n",
    }
    run(here, "in", files)
    assert (titled(here, "Paint")["Task State"], titled(here, "Paint")["body"]) == ("done", "Blue.")


def test_a_projects_relation_with_no_field_leads_to_its_row(team, here, imports):
    files = {
        f"Projects {A}.csv": f"Name,Work\nPier,Paint (Tasks%20{C}/Paint%20{D}.md)\n",
        f"Projects {A}/Pier {B}.md": "# Pier\n",
        f"Tasks {C}.csv": f"Name,Project\nPaint,Pier (Projects%20{A}/Pier%20{B}.md)\n",
        f"Tasks {C}/Paint {D}.md": "# Paint\n",
    }
    imports("in", files)
    team.wait(5), here.sync(), team.wait(200), here.sync()
    found = imports("in", update=True)
    assert imports.done["changes"] == [] and found["Paint"]["Project"] == [found["Pier"]["id"]]
    assert found["Paint"]["id"].replace("-", "") in found["Pier"]["Description"].replace("-", "")


def test_html_rows_with_one_title_and_no_pages_stay_apart_and_keep_their_links(here):
    lines = [
        [title_cell("Untitled", f"https://www.notion.so/{page}"), f"<td>{link}</td>"]
        for page, link in ((B, '<a href="https://example.com/ls">ls</a>'), (C, ""), (D, ""))
    ]
    run(here, "in", {f"Shell {A}.html": html("Shell", html_table(["Name", "Manual"], *lines))})
    assert bodies(here) == ["", "", "- Manual: [ls](https://example.com/ls)"]
