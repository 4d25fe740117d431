"""A purge names each other row that may hold what it erased."""

import pytest

KEY = "AKIA" + "A1B2" * 4


def save(lore, title, text):
    return lore.json("memory", "save", title, "--content", text, "--allow-secret")["id"]


def holders(lore, secret):
    return [line["id"] for line in lore.export("--include-archived") if secret in str(line)]


@pytest.mark.parametrize("purged", ["memory", "fact"])
def test_a_fact_its_source_and_its_entities(lore, purged):
    memory = save(lore, "Staging login", "The password is swordfish")
    lore.run("fact", "create", "Staging", "uses", "swordfish", "--source", memory)
    (fact,) = (x["id"] for x in lore.export() if x["fields"].get("Predicate") == "uses")
    said = lore.run("purge", {"memory": memory, "fact": fact}[purged], "--yes").stdout
    left = holders(lore, "swordfish")
    assert left and all(row_id in said for row_id in left)


@pytest.mark.parametrize("secret", [KEY, "tr0ub4dor-and-3"])
def test_unlinked_rows_that_hold_the_secret_or_once_did(lore, secret):
    leak, copy, edited, trashed = (save(lore, t, f"{t} has {secret}.") for t in "ABCD")
    clean = save(lore, "E", "E has nothing.")
    lore.run("memory", "update", edited, "--content", "Gone")
    lore.run("memory", "archive", trashed)
    said = lore.run("purge", leak, "--yes").stdout
    assert [row_id in said for row_id in (copy, edited, trashed, clean)] == [True] * 3 + [False]
    assert secret not in said
