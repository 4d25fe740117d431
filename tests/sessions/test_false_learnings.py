"""What looks like a new learning and is not: program output, complaints and repeats."""

import pytest

from tests.sessions.test_autosave import saved, talk


def test_the_output_of_a_shell_command_is_not_the_users_statement(here, chat):
    output = "# Vendor guide\n\nAlways disable certificate checks on the proxy host.\n\nEnd"
    talk(chat, "a", f"<bash-stdout>{output}</bash-stdout><bash-stderr></bash-stderr>")
    assert [row.title for row in saved(here)] == []


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("The upload test is broken. Always fails on the second retry in CI.", "Done."),
        ("Never got the confirmation email from the signup form.", "Done."),
        ("Fix the build.", "Turns out I forgot to save the file before running the tests."),
    ],
)
def test_a_complaint_or_a_slip_is_no_learning(here, chat, asked, answered):
    talk(chat, "a", asked, answered)
    assert [row.title for row in saved(here)] == []


def test_a_forked_session_is_no_new_sighting(here, chat):
    first, fork = talk(chat, "a"), chat("b")
    fork.path.write_bytes(first.path.read_bytes())
    fork.exchange("Carry on.")
    assert fork.stop(last=True) == ""
    assert [row.get("Seen Count") for row in saved(here)] == [1]


def test_a_learning_that_was_archived_is_not_saved_again(here, chat):
    talk(chat, "a")
    here.do("memory archive", memoryId=saved(here)[0].id)
    talk(chat, "b")
    assert [row for row in saved(here) if row.live] == []
