"""The dashboard's addresses. The daemon's guard has let a request in before it comes here."""

from functools import partial

from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from lore_notion.web import actions
from lore_notion.web.debt_scans import DebtScans
from lore_notion.web.fixes import Fixes
from lore_notion.web.pages import debt, entities, health, projects, review, rows, runs, search
from lore_notion.web.rendering import HERE
from lore_notion.web.responses import Action, Responses, View


def dashboard(responses: Responses, scans: DebtScans, fixes: Fixes) -> list[BaseRoute]:
    views: dict[str, tuple[str, View]] = {
        "/": ("health", partial(health.health, stats=responses.stats)),
        "/search": ("search", search.search),
        "/projects": ("projects", projects.listing),
        "/projects/{id}": ("project", partial(projects.project, scans=scans)),
        "/rows": ("rows", rows.listing),
        "/rows/{id}": ("row", rows.row),
        "/documents/{id}": ("document", rows.document),
        "/entities": ("entities", entities.listing),
        "/entities/{id}": ("entity", entities.entity),
        "/inbox": ("inbox", review.inbox),
        "/conflicts": ("conflicts", review.conflicts),
        "/debt": ("debt", partial(debt.listing, fixes=fixes)),
        "/debt/{id:path}": ("fix", partial(debt.fix, fixes=fixes)),
        "/runs": ("runs", runs.listing),
        "/runs/{id}": ("run", runs.run),
        "/dreams/{id}": ("dream", runs.dream),
    }
    forms: dict[str, Action] = {
        "/inbox": actions.review_several,
        "/inbox/{id}": actions.review,
        "/conflicts/{id}": actions.resolve,
        "/parked/{id}": actions.settle_parked,
        "/debt": partial(actions.scan_again, scans=scans),
        "/debt/{id:path}": partial(actions.fix_debt, fixes=fixes),
        "/runs/{id}": actions.undo,
        "/dreams/{id}": actions.judge_dream,
    }
    return [
        *(Route(path, partial(responses.show, *view)) for path, view in views.items()),
        *(
            Route(p, partial(responses.act, action), methods=["POST"])
            for p, action in forms.items()
        ),
        Route("/name", responses.set_name, methods=["POST"]),
        Mount("/static", StaticFiles(directory=HERE / "static")),
    ]
