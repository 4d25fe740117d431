"""The workflow and the CronJob in `deploy/` fit their schemas, and their commands work."""

import json
import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
from ruamel.yaml import YAML

from tests.reference import ROOT
from tests.support.http import answering
from tests.support.shell import UNPACED

WORKFLOW, CRON_JOB = (
    YAML(typ="safe", pure=True).load(ROOT / "deploy" / name)
    for name in ("github-workflow.yaml", "cronjob.yaml")
)


def test_each_fits_its_schema():
    schema = files("check_jsonschema") / "builtin_schemas/vendor/github-workflows.json"
    jsonschema.validate(WORKFLOW, json.loads(schema.read_text(encoding="utf-8")))
    kubernetes_validate.validate(CRON_JOB, "1.30", strict=True)


@pytest.fixture
def runner(notion, shell, tmp_path):
    """Runs a script in the repository, on an empty disk. `runner.posts` has what the chat got."""
    shell.run("init", notion.page)
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write(f"sweeps: {{allowUnscoped: true}}\n{UNPACED}")
    shell.run("memory", "save", "Slow <b>", "--content", "Text", "--tags", "api")
    notion.ada.add_row(notion.databases(notion.page)["Facts"], {"Subject": "No *source*"})

    def run(script, given):
        home, summary = tmp_path / "disk", tmp_path / "summary.md"
        shutil.rmtree(home, ignore_errors=True)
        summary.write_text("")
        secrets = {"NOTION_API_TOKEN": shell.env["NOTION_API_TOKEN"], "LORE_NOTIFY_URL": url}
        env = os.environ | given | {name: secrets[name] for name in secrets.keys() & given.keys()}
        env |= {"LORE_HOME": str(home), "LORE_NOTION_BASE_URL": notion.base_url}
        env |= {"GITHUB_STEP_SUMMARY": str(summary)}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=shell.project, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + summary.read_text(encoding="utf-8")

    run.posts = []
    with answering(lambda path, headers, body: (run.posts.append(body) or 200, "ok")) as url:
        yield run


def job(runner, name):
    (step,) = (s for s in WORKFLOW["jobs"][name]["steps"] if s.get("run", "").startswith("lore "))
    return runner(step["run"], WORKFLOW["env"] | step["env"])


@pytest.mark.skipif(os.name == "nt", reason="the workflow runs in bash")
def test_their_commands_run_against_the_sandbox(notion, shell, runner):
    code, said = job(runner, "sweeps")
    assert code == 0 and "| dream | done |" in said and r"[No \*source\*" in said
    assert len(runner.posts) == 1
    (container,) = CRON_JOB["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    given = {variable["name"]: variable.get("value", "") for variable in container["env"]}
    assert runner(" ".join(["lore", *container["args"]]), given) == (0, "")  # none is due again

    (folder := shell.project / ".lore/migrations").mkdir(parents=True)
    (folder / "0001.yaml").write_text("steps: [{renameTag: {api: db}, were: x}]")
    assert job(runner, "plan")[0] == 1
    (folder / "0001.yaml").write_text("steps: [{renameTag: {api: db}}]")
    notion.log.clear()
    assert "\n        Tags: -api +db\n" in job(runner, "plan")[1]
    assert not any(entry.is_write for entry in notion.log)
    assert job(runner, "apply")[0] == 0
    assert shell.json("migrate", "--status")["migrations"][0]["appliedAt"]
    assert shell.json("undo", "run.json", "--yes")["changed"] == 2
