"""Warm search over MCP, beside basic-memory on the same notes.

LORE_BENCH_BASIC_MEMORY names its command, in an environment of its own. Without it this is skipped.
That Python's SQLite must load extensions, which the peer's search by meaning needs.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal
from huggingface_hub import hf_hub_download
from mcp import Client, StdioServerParameters

from tests.benchmarks.common import LORE, Figure, LocalVault, by_turns, data, turn_as_memory
from tests.benchmarks.quality import scored

QUIET = {
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_FORCE_LOCAL": "true",
    "BASIC_MEMORY_LOGFIRE_ENABLED": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


def basic_memory(folder):
    command = os.environ.get("LORE_BENCH_BASIC_MEMORY")
    if not command:
        print("  Skipped: set LORE_BENCH_BASIC_MEMORY to basic-memory's command.")
        return
    talks = {f"talk{n}": talk for n, talk in enumerate(data("locomo-dev.json")[:3])}
    ours, turn_of = _ours(folder / "lore", talks)
    theirs = _theirs(folder / "peer", command, talks)
    questions = [(name, question) for name, talk in talks.items() for question in talk["questions"]]
    recalls = {"Lore": [], "basic-memory": []}
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        lore, peer = (
            stack.enter_context(portal.wrap_async_context_manager(Client(s)))
            for s in (ours, theirs)
        )

        def ask_ours(asked):
            given = {"action": "search", "query": asked[1]["question"], "projectName": asked[0]}
            text = portal.call(lore.call_tool, "lore-query", given).content[0].text
            found = [
                turn_of[row_id] for row_id in re.findall(r"\] ([0-9a-f-]{36})$", text, re.MULTILINE)
            ]
            assert found, text
            recalls["Lore"].append(scored(found, asked[1]["evidence"])[0])

        def ask_theirs(asked):
            given = {
                "query": asked[1]["question"],
                "project": asked[0],
                "page_size": 10,
                "output_format": "json",
            }
            text = portal.call(peer.call_tool, "search_notes", given).content[0].text
            found = [hit["title"].replace("-", ":") for hit in json.loads(text)["results"]]
            recalls["basic-memory"].append(scored(found, asked[1]["evidence"])[0])

        times = by_turns({"Lore": ask_ours, "basic-memory": ask_theirs}, questions)
    yield Figure("notes", len(turn_of))
    for name, seconds in times.items():
        yield Figure(f"{name}, ms", seconds * 1_000)
        yield Figure(f"{name}, recall@10", statistics.mean(recalls[name]))
    yield Figure(
        "Lore's time as a share of basic-memory's",
        times["Lore"] / times["basic-memory"],
        at_most=0.25,
    )


def _ours(folder, talks):
    vault = LocalVault(folder)
    for name, talk in talks.items():
        vault.run("project", "save", name)
        vault.add(map(turn_as_memory, talk["turns"]), "--project", name)
    vault.run("index")
    lines = map(json.loads, vault.run("export").splitlines())
    memories = (line for line in lines if line["collection"] == "memories")
    turn_of = {line["id"]: line["fields"]["Author"] for line in memories}
    return StdioServerParameters(
        command=LORE[0], args=[*LORE[1:], "mcp"], cwd=folder, env=vault.env
    ), turn_of


def _theirs(folder, command, talks):
    for name, talk in talks.items():
        (folder / name).mkdir(parents=True)
        for turn_id, text, _ in map(turn_as_memory, talk["turns"]):
            (folder / name / f"{turn_id.replace(':', '-')}.md").write_text(text, encoding="utf-8")
    settings = {
        "projects": {name: {"path": str(folder / name)} for name in talks},
        "default_project": next(iter(talks)),
        "semantic_search_enabled": True,
        "semantic_embedding_model": "sentence-transformers/all-MiniLM-L6-v2",
        "semantic_embedding_cache_dir": str(_same_model(folder / "models")),
        "semantic_min_similarity": 0,  # its default floor suits its own model, and costs it recall
    }
    (folder / "config.json").write_text(json.dumps(settings))
    env = os.environ | QUIET | {"BASIC_MEMORY_CONFIG_DIR": str(folder), "HOME": str(folder)}
    subprocess.run([command, "reindex"], env=env, check=True, stdout=subprocess.DEVNULL)
    return StdioServerParameters(command=command, args=["mcp"], env=env)


def _same_model(folder):
    """Our model's files, laid out as the cache in which the peer looks for its MiniLM."""
    repository, commit = folder / "models--Qdrant--all-MiniLM-L6-v2-onnx", "0" * 40
    for part in ("refs", f"snapshots/{commit}"):
        (repository / part).mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    names = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
    for ours, theirs in (
        {name: name for name in names} | {"onnx/model_quantized.onnx": "model.onnx"}
    ).items():
        shutil.copy(
            hf_hub_download("Xenova/all-MiniLM-L6-v2", ours),
            repository / "snapshots" / commit / theirs,
        )
    return folder
