"""Search, with the real model."""

import sqlite3

import pytest

from lore_notion.model.time import DAY_S
from lore_notion.recall.embedder import Embedder
from lore_notion.recall.indexing import adopt_model, embed_batch
from lore_notion.recall.models import locate
from lore_notion.recall.searcher import embedder_for
from tests.support.sources import documents, handbook, synced, with_sources

OTHERS = ["Lunch is at noon on Fridays", "The logo uses a serif font", "Holiday requests go to Mia"]
FILLER = "\n\n".join(
    f"Paragraph {n} of the minutes records who attended and what was served." for n in range(60)
)


def found(here, query, **given):
    return [hit["title"] for hit in here.do("query search", query=query, **given)["results"]]


def index(here):
    embedder = embedder_for(locate(here.vault.settings))
    adopt_model(here.cache, embedder)
    while embed_batch(here.cache, embedder, 500):
        continue


@pytest.fixture
def embedded(monkeypatch):
    """The passages that are embedded from here on."""
    texts, real = [], Embedder.passage
    monkeypatch.setattr(
        Embedder, "passage", lambda self, text: texts.append(text) or real(self, text)
    )
    return texts


@pytest.fixture
def others(here):
    for title in OTHERS:
        here.create("memories", title)


def test_a_large_vaults_second_thread_changes_no_score(here, others, monkeypatch):
    alone = here.do("query search", query="when is lunch", explain=True)["results"]
    monkeypatch.setattr("lore_notion.recall.fusion._WORTH_A_THREAD", 0)
    assert here.do("query search", query="when is lunch", explain=True)["results"] == alone != []


def test_a_row_just_saved_is_found_by_meaning_with_no_word_in_common(here, others):
    here.create(
        "memories", "Rate limiting at the billing endpoint", "It answers 429 past 100 a minute."
    )
    query = "invoice sync keeps failing under load"
    assert (found(here, query, limit=1), found(here, query, mode="keyword")) == (
        ["Rate limiting at the billing endpoint"],
        [],
    )


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("AuthService retries twice", "auth_service"),
        ("auth_service retries twice", "AuthService"),
        ("See src/auth.py for it", "src/auth.py"),
        ("Reverted in #1234", "#1234"),
        ("请求超时是三十秒", "超时"),
        ("データベースの移行手順", "移行"),
        ("Le café est fermé", "cafe ferme"),
    ],
)
def test_identifiers_and_unspaced_scripts_are_found(here, others, mode, text, query):
    here.create("memories", "The one", text)
    assert found(here, query, mode=mode)[0] == "The one"


def test_contains_looks_in_titles_keywords_and_synopses_only(here):
    here.create("memories", "Straße 100%", "hidden", Keywords="alpha")
    here.create("memories", "Other", Synopsis="ALPHABET")
    asked = ["STRASSE", "%", "alpha", "hidden", ""]
    assert [len(found(here, query, mode="contains")) for query in asked] == [1, 1, 2, 0, 2]


@pytest.mark.parametrize("mode", ["keyword", "semantic"])
def test_filters_apply_before_the_cut(here, mode):
    with here.vault.writing("test") as writer:
        for n in range(450):
            writer.create(
                "memories",
                {"Title": "Deploy deploy deploy", "Status": "proposed", "Session": str(n)},
            )
    here.create("memories", "Tagged", f"{FILLER[:500]} deploy", Tags=["ci"])
    assert (
        found(here, "deploy", mode=mode, limit=1)
        == found(here, "deploy", mode=mode, tags=["CI"])
        == ["Tagged"]
    )


def test_a_warm_search_follows_every_kind_of_change(here, others):
    row_id = here.create("memories", "Cats purr")
    assert found(here, "kittens", limit=1) == ["Cats purr"]
    here.update(row_id, Title="Trains run late")
    assert found(here, "railway delays", limit=1) == ["Trains run late"]
    (hit,) = (
        h
        for h in here.do("query search", query="kittens", explain=True)["results"]
        if h["id"] == row_id
    )
    assert hit["explain"]["cosine"] < 0.3
    for hiding, showing in (
        ({"Status": "superseded"}, {"Status": None}),
        ({"archived": True}, {"archived": None}),
    ):
        here.update(row_id, **hiding)
        assert sorted(found(here, "railway delays")) == sorted(OTHERS)
        here.update(row_id, **showing)
        assert found(here, "railway delays")[0] == "Trains run late"


def test_a_long_body_shows_its_best_passage_and_an_edit_embeds_only_what_changed(
    here, others, embedded
):
    row_id = here.create(
        "memories", "Minutes", f"{FILLER}\n\nThe database password rotates every month."
    )
    index(here)
    answer = here.ask("query search", query="how often do credentials for postgres change")
    assert "rotates every month" in answer.data["results"][0]["passage"]
    assert "rotates every month" in here.ask("query search", query="password").vault_text
    assert len(embedded) > 6
    embedded.clear()
    here.sync()
    here.update(row_id, Review_By="2030-01-01")
    here.append(row_id, "One more line.")
    index(here)
    assert len(embedded) == 1


def test_a_vector_does_not_depend_on_its_batch(team, here, model):
    there = team.replica(settings={"recall.model": str(model)}).acting_as(EMBEDDINGS="on")
    here.create("memories", "Neighbour", FILLER)
    keys = [
        replica.row(replica.create("memories", "The same text")).key for replica in (here, there)
    ]
    for replica in (here, there):
        index(replica)
    assert here.cache.vectors.of_row(keys[0]) == there.cache.vectors.of_row(keys[1]) != {}


def test_indexing_goes_in_bounded_batches_and_resumes(here, embedded):
    for n in range(30):
        here.create("memories", f"Row number {n}")
    embedder = embedder_for(locate(here.vault.settings))
    adopt_model(here.cache, embedder)
    assert 0 < embed_batch(here.cache, embedder, 50) < 15
    here.crash()
    index(here)
    assert len(embedded) == len(set(embedded)) == 30


def test_a_row_edited_while_it_is_embedded_is_embedded_again(here, monkeypatch):
    row_id, real = here.create("memories", "Before"), Embedder.passage
    monkeypatch.setattr(
        Embedder, "passage", lambda *given: (here.update(row_id, Title="After"), real(*given))[1]
    )
    embedder = embedder_for(locate(here.vault.settings))
    adopt_model(here.cache, embedder)
    embed_batch(here.cache, embedder, 50)
    assert (here.cache.vectors.backlog(), here.cache.vectors.count()) == (1, 0)


def test_another_models_vectors_are_never_used(here, others, embedded):
    index(here)
    here.configure({"recall.passagePrefix": "passage: "})
    assert "another model" in here.do("query search", query="lunch")["warnings"][0]
    index(here)
    assert (embedded[-1].startswith("Lunch"), len(embedded), len(found(here, "food"))) == (
        True,
        6,
        3,
    )


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE vectors SET vector = x'00'",
        "UPDATE keywords_data SET block = x'ffffffff' WHERE id > 10",
        "DROP TABLE keywords",
    ],
)
def test_a_damaged_index_is_rebuilt_from_the_rows(here, others, damage):
    index(here)
    here.cache.db.run(damage)
    here.crash()
    (hit, *_) = here.do("query search", query="lunch", explain=True)["results"]
    assert (hit["title"], hit["explain"]["keyword"], hit["explain"]["meaning"]) == (OTHERS[0], 1, 1)


@pytest.mark.parametrize("state", ["missing", "broken"])
def test_without_a_model_it_uses_keywords_and_says_so_once(here, others, model, tmp_path, state):
    (tmp_path / "tokenizer.json").write_bytes((model / "tokenizer.json").read_bytes())
    (tmp_path / "model.onnx").write_text("Not a model")
    here.configure({"recall.model": str(tmp_path) if state == "broken" else "nobody/nothing"})
    answers = [here.do("query search", query="lunch") for _ in range(2)]
    assert [(len(each["results"]), len(each["warnings"])) for each in answers] == [(1, 1), (1, 0)]


def test_a_pin_comes_first_only_among_real_matches(here, others):
    here.create("memories", "Deploys need two approvals", "Deploy approvals")
    here.create("memories", "No deploys on Fridays", Pinned=True)
    assert found(here, "deploy approvals")[0] == "No deploys on Fridays"
    assert found(here, "typeface of our brand")[0] == OTHERS[1]


def test_queries_are_logged_for_a_while_unless_switched_off_or_secret(team, here, others):
    def logged():
        return [(entry.query, len(entry.row_keys)) for entry in here.cache.usage.queries(10)]

    found(here, "old")
    team.wait(31 * DAY_S)
    found(here, "lunch", limit=2)
    found(here, "AKIA" + "A1B2" * 4)
    here.configure({"recall.logQueries": False})
    found(here, "unlogged")
    assert logged() == [("lunch", 2)]


def test_a_search_does_not_wait_for_a_writer(here, others):
    with sqlite3.connect(here.cache.db.path, isolation_level=None) as writer:
        index(here)
        here.create("memories", "Lunch moved")
        writer.execute("BEGIN IMMEDIATE")
        assert len(found(here, "lunch")) == 4


def test_documents_are_found_by_meaning_and_only_changed_passages_are_embedded(
    team, here, embedded
):
    book = handbook(team)
    synced(with_sources(here, Handbook=book.top))
    here.do("index")
    (hit, *_) = documents(here, "how much may a room cost when I stay overnight")
    assert (hit["title"], hit["heading"]) == ("Expenses", "Travel › Hotels")
    embedded.clear()
    team.ada.edit(book.expenses, body=team.notion.body(book.expenses).replace("Trains", "Ferries"))
    team.ada.trash(book.leave)
    synced(here)
    assert "Ferries" in documents(here, "going by boat")[0]["passage"] and len(embedded) == 1
    assert "Leave" not in [each["title"] for each in documents(here, "vacation")]


def test_documents_change_no_memorys_score(team, here, others):
    def scores():
        results = here.do("query search", query="holiday requests", explain=True)["results"]
        return [(hit["title"], hit["score"]) for hit in results]

    before = scores()
    synced(with_sources(here, Handbook=handbook(team).top))
    assert scores() == before and documents(here, "holiday requests")[0]["title"] == "Leave"
