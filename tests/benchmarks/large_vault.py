"""A vault of twenty projects, and the cost of a command in it."""

import json
import os
import subprocess
from typing import NamedTuple

from tests.benchmarks.common import LORE, data

PROJECTS = 20
SMALL = "Project 0"


class Cost(NamedTuple):
    cpu_s: float
    peak_mb: float


def write_lines(path, size, projects=range(PROJECTS)):
    """Export lines of bug reports, dealt to the projects in turn. Only `projects` are written."""
    reports = [report for project in data("gitbugs-dev.json") for report in project["reports"]]
    with path.open("w", encoding="utf-8") as file:

        def line(collection, body="", row_id=None, **fields):
            row = {"collection": collection, "id": row_id, "fields": fields, "body": body}
            print(json.dumps(row), file=file)

        for project in projects:
            line("projects", row_id=f"p{project}", Name=f"Project {project}")
        for number in (n for n in range(size) if n % PROJECTS in projects):
            report = reports[number // 3 % len(reports) if number % 7 else number % len(reports)]
            title, owner = f"{report['title']} ({number})", [f"p{number % PROJECTS}"]
            if number // PROJECTS % 10 == 9:
                line("facts", Subject=title, Predicate="uses", Object="Redis", Project=owner)
            else:
                tags = ["bug", "perf"] if number % 3 else ["bug"]
                line("memories", report["title"], Title=title, Tags=tags, Project=owner)
        for project in projects:  # so that Dream has changes to test
            for number, report in enumerate(reports[:4] * 2):
                cells = {
                    "Project": [f"p{project}"],
                    "Source": "conversation",
                    "Author": f"{number}",
                }
                line("memories", report["text"], Title=report["title"], **cells)
    return path


def cost_of(vault, *arguments, **env):
    """Of one `lore` process, with no search model."""
    env = vault.env | {"LORE_EMBEDDINGS": "off"} | env
    command = [*LORE, *map(str, arguments)]
    process = subprocess.Popen(command, cwd=vault.folder, env=env, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, arguments
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
