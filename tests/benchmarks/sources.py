"""What sources cost in requests and in search, and whether they hurt the recall of memories."""

import random
import statistics
from contextlib import closing
from itertools import count, islice

from lore_notion.cache.file import Cache
from lore_notion.model.ids import page_url
from lore_notion.settings.edit import update_config
from lore_notion.settings.load import load_settings
from tests.benchmarks.common import Figure, by_turns, data, embedding_once, indexed
from tests.benchmarks.mirror import UNPACED, filled, run_daemon
from tests.benchmarks.quality import found_by, question_sets, scored
from tests.support.sources import handbook, page, with_sources
from tests.support.team import Team

INCIDENTS = 200
COPIED_TABLES = ("document_roots", "documents", "passages", "passage_vectors")


def pep_wiki(team, size):
    """Copy, type, status, PEP. Returns its top, and each PEP's page with its title and text."""
    top, folders, leaves = page(team.ada, "PEPs"), {}, []
    for copy, pep in ((copy, pep) for copy in count(1) for pep in data("peps.jsonl")):
        parent, path = top, ()
        for name in (f"Copy {copy}", pep["type"], pep["status"], None):
            if 1 + len(folders) + len(leaves) == size:
                return top, leaves
            if name and (path := (*path, name)) not in folders:
                folders[path] = page(team.ada, name, parent)
            parent = folders[path]
        title = f"PEP {pep['number']}: {pep['title']}"
        text = "## Abstract\n" + pep["abstract"].replace("\\", "\\\\").replace("<", "\\<")
        leaves.append((page(team.ada, title, parent, text), title, text))
    raise AssertionError("the copies never end")


def mirroring(folder, size=5_000):
    idle = {}
    for pages in (size // 10, size):
        team = filled(folder / str(pages), 1_000, requests_per_minute=180)
        book, (wiki, leaves) = handbook(team), pep_wiki(team, pages)
        incidents = team.ada.create_database(page(team.ada, "Ops"), "Incidents", {})
        for report in islice(data("gitbugs-dev.json")[0]["reports"], INCIDENTS):
            team.ada.add_row(incidents, {"Name": report["title"]})
        team.wait(300)
        here = team.replica()
        assert here.sync(sources=True).ok
        team.notion.log.clear()
        estimate = here.do("sources add", link=wiki, wait=False)
        asked, began = len(team.notion.log), team.time.now()
        yield Figure(f"{pages:,} pages: the estimate", estimate["estimatedPages"])
        yield Figure("  its requests", asked)
        delays = _vault_delays_while_reading(team, with_sources(here, PEPs=wiki))
        took = team.time.now() - began
        assert here.do("sources list")["sources"][0]["pages"] == pages
        yield Figure(
            "  the time taken, as a multiple of that estimated", took / estimate["estimatedSeconds"]
        )
        ours = {each.id for each in here.cache.documents.each() if each.root == wiki}
        paths = [entry.path for entry in team.notion.log]
        spent = sum(path == "search" or not ours.isdisjoint(path.split("/")) for path in paths)
        yield Figure("  requests for each page, with the estimate's", spent / pages, at_most=1.2)
        yield Figure(
            f"  an edit to the vault meanwhile, worst of {len(delays)}, s", max(delays), at_most=30
        )
        with_sources(here, PEPs=wiki, Handbook=book.top, Incidents=incidents)
        run_daemon(here, 3_900)
        team.notion.log.clear()
        run_daemon(here, 1_200)
        idle[pages] = len(team.notion.log) / 20
        yield Figure("  idle with three sources, requests a minute", idle[pages], at_most=28)
        rng, delays = random.Random(0), []
        for number in range(20):
            run_daemon(here, rng.uniform(0, 60))
            team.ada.append(rng.choice(leaves)[0], word := f"walrus{number}")
            delays.append(run_daemon(here, 600, lambda h=here, w=word: h.cache.passages.best(w, 1)))
        yield Figure("  an edit to a source shows, worst of 20, s", max(delays), at_most=120)
        team.close()
    yield Figure(
        "idle, the larger as a multiple of the smaller",
        round(idle[size] / idle[size // 10], 2),
        at_most=1,
    )


def _vault_delays_while_reading(team, here):
    queue, rng, delays = here.cache.document_queue, random.Random(0), []
    run_daemon(here, 5)
    while queue.unread() or queue.undated():
        row = team.add("memories", f"Typed {len(delays)}")
        delays.append(run_daemon(here, 600, lambda row=row: here.row(row)))
        run_daemon(here, min(rng.uniform(0, 60), queue.unread() / 3))
    return delays


def searching(folder, size=5_000):
    team = Team(folder / "team")
    wiki, leaves = pep_wiki(team, size)
    team.wait(300)
    mirror = with_sources(team.replica(settings=UNPACED), PEPs=wiki).acting_as(EMBEDDINGS="on")
    with embedding_once():
        mirror.do("sync"), mirror.do("index")
    for name, parts in question_sets().items():
        recall = {"without": [], "with": []}
        for number, (memories, questions) in enumerate(parts):
            vault = indexed(folder / f"{name}-{number}", memories)
            for how, each in recall.items():
                if how == "with":
                    _copy_documents(mirror, vault, wiki)
                with vault.open() as lore:
                    each += [
                        scored(found_by(lore, q["question"]), q["evidence"])[0] for q in questions
                    ]
        before, after = (round(statistics.mean(each), 4) for each in recall.values())
        yield Figure(f"{name}, recall@10 of memories with sources present", after, at_least=before)
    # The last vault has the documents. The other gets as many memories in their place.
    folders = [(number, f"Folder {number}", "") for number in range(size - len(leaves))]
    other = indexed(folder / "memories", [*memories, *leaves, *folders])
    with other.open() as lore:
        assert lore.operations.status()["counts"]["memories"] == len(memories) + size
    queries = [q["question"] for _, asked in parts for q in asked] + [t for _, t, _ in leaves[:100]]
    with vault.open() as one, other.open() as two:
        searches = {"documents": one.operations.search, "memories": two.operations.search}
        assert len(searches["documents"](query=queries[0])["documents"]) == 5
        for mode in ("semantic", "keyword"):
            contenders = {n: lambda q, s=s, m=mode: s(query=q, mode=m) for n, s in searches.items()}
            seconds = by_turns(contenders, queries * 3)
            yield Figure(f"{mode} search with {size:,} documents, ms", 1_000 * seconds["documents"])
            ratio = seconds["documents"] / seconds["memories"]
            yield Figure("  as a multiple of that with as many memories", ratio, at_most=1.3)


def _copy_documents(mirror, vault, wiki):
    """In place of reading and embedding the same pages again for each vault."""
    update_config(
        vault.folder / ".lore.yaml", {"sources": [{"name": "PEPs", "notion": page_url(wiki)}]}
    )
    with closing(Cache(load_settings(vault.folder, vault.env).vault_folder / "cache.db")) as copy:
        copy.db.run("ATTACH ? AS mirror", [str(mirror.cache.db.path)])
        for table in COPIED_TABLES:
            copy.db.run(f"INSERT INTO main.{table} SELECT * FROM mirror.{table}")
        copy.db.run("DETACH mirror")
        copy.documents.reindex()
