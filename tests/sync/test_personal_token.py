"""A personal token may look up nobody but its creator. That refusal is no fault."""


def test_a_refused_name_raises_no_notice_and_bars_no_write(notion, make_shell):
    lore = make_shell(notion.add_token("Bo", personal=True))
    lore.run("init", notion.page)
    page = lore.json("memory", "save", "Plan", "--content", "Text")["id"]
    notion.ada.edit(page, {"Synopsis": "Ada's"})
    said = lore.run("sync").stderr + lore.run("sync").stderr
    assert [e.status for e in notion.log if "users/" in e.path and "users/me" not in e.path] == [
        403
    ]
    assert "Warning" not in said and lore.json("status")["warnings"] == []
    assert lore.json("memory", "update", page, "--title", "New plan")["pending"] == 0
    assert "fail" not in lore.run("doctor").output.lower()
