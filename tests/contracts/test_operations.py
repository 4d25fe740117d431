"""Every operation is declared once, and every surface is built from the declarations."""

import subprocess
import sys
import time
from contextlib import closing
from typing import is_typeddict

import click
import pytest

from lore_notion import InvalidInput, Lore
from lore_notion.api.operations import by_python_name, python_name
from lore_notion.cache.transcripts import Transcripts
from lore_notion.cli.main import COMMANDS, UNLISTED
from lore_notion.cli.main import lore as root
from lore_notion.model.transcript import Turn
from lore_notion.ops.table import all_operations, tools
from lore_notion.sandbox import Fault
from tests.support.tour import TOUR
from tests.support.typed import check_type

# Each runs a process or sets a machine up.
BY_HAND = {
    *("auth", "completion", "daemon", "demo", "doctor", "hooks", "init", "install", "mcp"),
    *("profile install", "profile list", "profile set", "profile show", "profile validate"),
    *("proxy", "run", "sandbox", "sessions work", "ui"),
}


def test_only_commands_that_run_a_process_or_set_a_machine_up_are_written_by_hand():
    declared = {command for op in all_operations().values() for command in op.commands}
    offered = set()
    for word in {*COMMANDS, *UNLISTED} - BY_HAND:
        command = root.get_command(click.Context(root), word)
        offered |= {f"{word} {name}" for name in getattr(command, "commands", ())}
        if not isinstance(command, click.Group) or command.invoke_without_command:
            offered.add(word)
    assert offered - BY_HAND == declared


@pytest.mark.parametrize("op", all_operations().values(), ids=lambda op: op.name)
def test_each_has_help_a_typed_result_and_a_python_name_of_its_own(op):
    assert op.summary and is_typeddict(op.result_type)
    assert op.example.keys() <= {param.key for param in op.params}
    assert all(by_python_name()[python_name(command)] is op for command in op.commands)


def test_a_command_finds_all_of_its_operations_without_loading_the_rest():
    program = """if True:
        import sys
        from lore_notion.ops import operation, table
        for word in sys.argv[1:]:
            for module in [name for name in sys.modules if name.startswith("lore_notion.ops.")]:
                if module.rpartition(".")[2] not in ("operation", "table"):
                    del sys.modules[module]
            operation.OPERATIONS.clear()
            print(*(f"{word} {rest}".strip() for rest in table.commands_under(word)), sep="\\n")
    """
    declared = {command for op in all_operations().values() for command in op.commands}
    words = {command.split()[0] for command in declared}
    found = subprocess.check_output([sys.executable, "-c", program, *words], text=True)
    assert set(found.splitlines()) == declared


def test_agents_get_history_runs_and_undo_and_no_other_admin_operation():
    admin = {op.name for actions in tools().values() for op in actions.values() if op.admin}
    assert admin == {"query history", "query runs", "memory undo"}


class Checked:
    """`lore.operations`, checking each result against its declared type."""

    def __init__(self, lore):
        self.lore, self.called = lore, set()

    def __getattr__(self, name):
        def call(**arguments):
            result = getattr(self.lore.operations, name)(**arguments)
            check_type(result, by_python_name()[name].result_type)
            self.called.add(by_python_name()[name].name)
            return result

        return call


def test_python_reaches_every_operation_that_the_tour_leaves_out(notion, shell, tmp_path):
    shell.run("init", notion.page)
    (tmp_path / "notes.csv").write_text("Title,Synopsis\nLimits,Old\nFish &amp;amp; chips,\n")
    (tmp_path / "code").mkdir()
    (tmp_path / "code/setup.txt").write_text("Run make.")
    with Lore(shell.project, env=shell.env | {"LORE_EMBEDDINGS": "off"}) as lore:
        ops = Checked(lore)
        assert not ops.import_(path=tmp_path / "notes.csv")["applied"]
        imported = ops.import_(path=tmp_path / "notes.csv", yes=True)
        assert len(ops.sync_pending()["pending"]) == imported["pending"] == 2
        assert ops.sync()["pushed"] == 2
        row = ops.history(id=imported["changes"][0]["rowId"])["id"]

        notion.ada.edit(row, {"Synopsis": "Theirs"})
        ops.memory_update(memory_id=row, synopsis="Ours")
        ops.sync()
        (conflict,) = ops.sync_conflicts()["conflicts"]
        assert ops.sync_resolve(ids=[conflict["id"]], text="Both")["settled"] == 1
        notion.inject(Fault.error(400, writes=True, times=None))
        assert "parked" in ops.sync()["failure"]
        assert ops.sync_retry()["retried"] == ops.sync()["parked"] == 1
        assert ops.sync_parked()["parked"][0]["fields"] == ["Synopsis"]
        assert ops.sync_discard(all=True)["discarded"] == 1
        notion.clear_faults()

        mined = ops.mine(path=tmp_path / "code")
        assert ops.runs_show(run=mined["runId"])["undoable"] == 1
        assert ops.undo(run=mined["runId"], yes=True)["changed"] == 1
        assert [run["undone"] for run in ops.runs()["runs"]] == [False, True, False]
        ops.memory_archive(memory_id=row)
        assert ops.restore(id=row)["changed"] == 1

        assert ops.migrate(allow_unscoped=True)["migrations"]
        ops.migrate(fix_memory_encoding=True, allow_unscoped=True, yes=True)
        assert ops.vault_ensure_entities()["schema"]["databases"] == []
        assert ops.vault_add_views()["views"] == []
        assert ops.vault_migrate_agent_diary(allow_unscoped=True)["changes"] == []
        assert ops.profile_preview(name="support")["options"]
        assert not ops.profile_migrate(name="support@1.0.0", allow_unscoped=True)["applied"]
        assert "Limits" in ops.export(format="csv")["content"]
        assert ops.check(deep=True)["violations"] == []
        handbook = notion.ada.create_page("Handbook")
        assert ops.sources_add(link=handbook)["source"] == ops.sources_list()["sources"][0]
        assert ops.search(query="handbook")["documents"][0]["id"] == handbook
        assert ops.sources_read(id=handbook)["path"] == ["Handbook"]
        assert ops.sources_remove(source="Handbook")["erased"]
        assert ops.index(rebuild=True)["model"] is None
        assert ops.sweeps_run(names=["check"])["sweeps"][0]["outcome"] == "done"
        assert "done" in [sweep["outcome"] for sweep in ops.sweeps_list()["sweeps"]]

        with closing(Transcripts(shell.vault_folder)) as transcripts:
            transcripts.update("s1", last_at=time.time())
            transcripts.add_turn("s1", Turn("user", "Retry the invoices.", time.time()), "1")
        assert ops.sessions_list()["sessions"][0]["turns"] == 1
        assert ops.sessions_search(query="invoices")["results"][0]["session"] == "s1"
        assert "invoices" in ops.sessions_context()["text"]
        assert ops.sessions_clear(all=True)["erased"] == 1

        assert ops.snapshot_create(path=tmp_path / "backup.db", full=True)["rows"] == 2
        assert ops.forget()["erased"] and not list(shell.home.glob("*/cache.db"))
        assert not ops.snapshot_restore(path=tmp_path / "backup.db")["shared"]
        assert ops.purge(id=row)["purged"] == [row]
        ops.sync()
    assert "Limits" not in notion.cells(row)["Title"]
    needs_two_vaults = {"memory promote"}
    toured = {name for _, name, *_ in TOUR}
    assert ops.called | toured | needs_two_vaults == all_operations().keys()


def test_python_names_a_misspelt_operation_or_argument(shell):
    shell.run("init")
    with Lore(shell.project, env=shell.env) as lore:
        with pytest.raises(AttributeError, match="Did you mean memory_save"):
            _ = lore.operations.memory_svae
        with pytest.raises(InvalidInput, match="Did you mean title"):
            lore.operations.memory_save(titel="Limits")
