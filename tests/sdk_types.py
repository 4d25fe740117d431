"""`make sdk-types`: type-checks Lore's requests against Notion's own SDK. It needs npm."""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from lore_notion.runtime.connect import connect
from lore_notion.sync.assumptions import check_assumptions
from tests.support.legacy import fill_legacy
from tests.support.team import Team

PACKAGES = ["@notionhq/client@5.26.0", "typescript@7.1.2"]
# Each request's method in the SDK, with its name for the id in the path.
METHODS = {
    "POST views": "views.create",
    "GET views": "views.list",
    "GET views/(?P<view_id>[^/]+)": "views.retrieve",
    "POST comments": "comments.create",
    "GET comments": "comments.list",
    "GET users": "users.list",
    "POST search": "search",
    "POST databases": "databases.create",
    "PATCH databases/(?P<database_id>[^/]+)": "databases.update",
    "PATCH data_sources/(?P<data_source_id>[^/]+)": "dataSources.update",
    "POST pages": "pages.create",
    "PATCH pages/(?P<page_id>[^/]+)": "pages.update",
    "PATCH pages/(?P<page_id>[^/]+)/markdown": "pages.updateMarkdown",
}


def requests(folder):
    """Those of the live check, and of giving views to a vault of each layout and a team's own."""
    for layout in ("split", "classic", "old", None):
        team = Team(folder / str(layout), None if layout == "old" else layout)
        if layout == "old":
            fill_legacy(team.ada, team.page, team.time.now())
        elif layout:
            team.ada.describe_column(team.db("memories"), "Status", None)
            team.ada.move(team.db("facts"), team.ada.create_page("Moved", team.page))
        else:
            team.ada.create_database(team.page, "Tasks", {"Status": ("status", ["Done"])})
            team.ada.create_database(team.page, "Memories", {"Kind": ("select", ["note"])})
        here = team.replica()
        here.do("vault add-views", yes=True)
        if layout == "split":
            runner = connect(here.vault.settings, clock=here.clock, transport=here.transport)
            assert all(verdict.holds for verdict in check_assumptions(runner, team.page))
        yield from team.notion.log
        team.close()


def calls(entry):
    for route, method in METHODS.items():
        # The SDK does not know Markdown v2 yet.
        is_v2 = "markdown_version" in (entry.body or {})
        if not is_v2 and (found := re.fullmatch(route, f"{entry.method} {entry.path}")):
            query = {k: int(v) if k == "page_size" else v for k, (v, *_) in entry.query.items()}
            query.pop("filter_properties", None)
            given = found.groupdict() | query | (entry.body or {})
            # The SDK types a view's filter and sorts as empty objects, so they are checked as a
            # query's, which is what Notion says that they are.
            asked = {
                k: given.pop(k) for k in ("filter", "sorts") if "views" in method and k in given
            }
            yield method, given
            if asked:
                yield "dataSources.query", {"data_source_id": given["data_source_id"], **asked}


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        made = [call for entry in requests(folder) for call in calls(entry)]
        lines = ['import { Client } from "@notionhq/client"', "const notion = new Client()"]
        lines += [f"notion.{method}({json.dumps(given)})" for method, given in made]
        (folder / "requests.ts").write_text("\n".join(lines))
        subprocess.run(["npm", "install", "--silent", "--prefix", name, *PACKAGES], check=True)
        flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"]
        checked = subprocess.run(
            ["node_modules/.bin/tsc", *flags, "requests.ts"], cwd=folder, check=False
        )
    for method, count in sorted(Counter(method for method, _ in made).items()):
        print(f"{count:4} {method}")
    return checked.returncode


if __name__ == "__main__":
    sys.exit(main())
