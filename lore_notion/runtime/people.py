"""Finds users of Notion by name, to assign tasks to them."""

from collections.abc import Sequence
from contextlib import closing, suppress

from lore_notion.cache.state_keys import StateKey
from lore_notion.model.errors import InvalidInput, LoreError, unknown
from lore_notion.model.ids import as_id
from lore_notion.model.labels import task_words
from lore_notion.runtime.vault import OpenVault

ME = "me"


def user_ids(vault: OpenVault, names: Sequence[str]) -> list[str]:
    """Each is a whole name, a user's id, or `me`. Notion is asked only about a name that is new."""
    return [_user_id(vault, name.strip()) for name in names if name.strip()]


def _user_id(vault: OpenVault, name: str) -> str:
    identity = vault.cache.state.get(StateKey.IDENTITY) or {}
    if name.lower() == ME:
        name = identity.get("person_id") or vault.settings.env.user_name or ""
        if not name:
            raise InvalidInput(
                "Lore does not know who you are in Notion, as the token is not a personal one.",
                hint="Set LORE_USER_NAME to your name there.",
            )
    if user_id := as_id(name):
        return user_id
    if not _called(vault, name):
        _learn_names(vault)
    found = _called(vault, name)
    if len(found) > 1:
        raise InvalidInput(
            f'{len(found)} people are called "{name}": {", ".join(found)}.', hint="Give one's id."
        )
    if not found:
        otherwise = "Give the whole name, or assign them a task in Notion and run `lore sync`."
        raise unknown("person", name, _names(vault).values(), otherwise=otherwise)
    return found[0]


def _names(vault: OpenVault) -> dict[str, str]:
    identity = vault.cache.state.get(StateKey.IDENTITY) or {}
    owner = {identity["person_id"]: identity["name"]} if identity.get("person_id") else {}
    return owner | vault.cache.journal.names()


def _called(vault: OpenVault, name: str) -> list[str]:
    return [i for i, known in _names(vault).items() if task_words(known) == task_words(name)]


def _learn_names(vault: OpenVault) -> None:
    """A personal token may not list people, and Notion may be out of reach."""
    from lore_notion.notion.pages import people  # slow to import
    from lore_notion.runtime.connect import connect

    if vault.is_local:
        return
    with suppress(LoreError):
        runner = connect(vault.settings, clock=vault.clock, transport=vault.transport)
        with closing(runner.gateway):
            found = runner.run(people())
        with vault.cache.transaction(durable=False):
            for user_id, name in found.items():
                vault.cache.journal.set_name(user_id, name)
