"""Builds commands from the operation table. They only parse, call and print."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import click

from lore_notion.cli.inputs import read_input
from lore_notion.cli.output import say, say_json, warn
from lore_notion.client.daemon import ask_daemon
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.ops.calling import call_operation, with_page_ids
from lore_notion.ops.operation import Answer, Operation
from lore_notion.ops.params import POSITIONAL, Param
from lore_notion.ops.table import commands_under
from lore_notion.vault.scopes import LAYERS

_LONGEST_FILE_BYTES = 4_000_000
_FROM_A_FILE = "--ids-from"
_SCOPE_PARTS = {
    "key": ("--anchor", "The scope's domain, role, repository or worker."),
    "audience": ("--audience", "Whom a pin reaches."),
    "lifetime": ("--lifetime", "A label, such as until-task-closed."),
    "expiresAt": ("--expires-at", "Its last day in recall."),
}
_METAVARS = {
    "date": "DATE",
    "integer": "N",
    "number": "X",
    "texts": "A,B",
    "scope": "KIND[:ANCHOR]",
}


def build(word: str, summary: str) -> click.Command:
    found = commands_under(word)
    own = found.pop("", None)
    if own and not found:
        return _Leaf(word, word, own)
    commands = [_Leaf(rest, f"{word} {rest}", op) for rest, op in sorted(found.items())]
    if own is None:
        return click.Group(word, commands, help=summary)
    default = _Leaf(word, word, own)

    def unless_subcommand(**given: Any) -> None:
        if click.get_current_context().invoked_subcommand is None:
            default.run(**given)

    how: dict[str, Any] = {
        "params": default.params,
        "help": default.help,
        "callback": unless_subcommand,
    }
    return click.Group(word, commands, invoke_without_command=True, **how)


class _Leaf(click.Command):
    def __init__(self, name: str, path: str, op: Operation) -> None:
        self._op = op
        self._offered = [param for param in op.params if param.cli is not None]
        json_flag = click.Option(
            ["--json", "as_json"], is_flag=True, help="Print one JSON document."
        )
        super().__init__(
            name,
            params=[*(made for param in self._offered for made in self._declare(param)), json_flag],
            callback=self.run,
            help=f"{op.help}\n\n\b\nExample:\n  {example_of(path, op)}",
            short_help=op.summary,
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self._op.uses_model and "--" not in args:
            # A query may start with a dash. Only what is shaped like a flag is taken for one.
            odd = [
                a
                for i, a in enumerate(args)
                if _is_dashed_text(a) and not self._takes_value(args[:i])
            ]
            args = [*(arg for arg in args if arg not in odd), "--", *odd] if odd else args
        return super().parse_args(ctx, args)

    def _takes_value(self, before: list[str]) -> bool:
        options = [p for p in self.params if isinstance(p, click.Option) and not p.is_flag]
        return any(flag in option.opts for option in options for flag in before[-1:])

    def run(self, as_json: bool, **given: Any) -> None:
        op = self._op
        arguments = {
            param.key: value
            for param in self._offered
            if (value := self._value(param, given)) is not None
        }
        if op.uses_model and (served := ask_daemon(op.name, arguments)):
            for warning in served.pop("settingsWarnings"):
                warn(warning)
            _print(Answer(**served), as_json)
        else:
            _run_here(op, arguments, as_json)

    def _declare(self, param: Param) -> Iterator[click.Parameter]:
        """Values stay text here, so that a wrong one fails as it would over MCP."""
        if param.cli == POSITIONAL:
            count = -1 if param.shape == "texts" else 1
            yield click.Argument([param.name], required=param.required, nargs=count)
            return
        flags, choices = (
            param.flags,
            [*LAYERS.values(), "host"] if param.shape == "scope" else param.choices,
        )
        if param.shape == "flag":
            both = f"{flags[-1]}/--no-{flags[-1][2:]}" if param.default is not False else flags[-1]
            yield click.Option(
                [*flags[:-1], both, param.name], is_flag=True, default=None, help=param.help
            )
            return
        listed = f" One of: {', '.join(choices)}." * bool(choices)
        yield click.Option(
            [*flags, param.name],
            multiple=param.shape == "texts" and flags != [_FROM_A_FILE],
            metavar=_metavar(param),
            help=param.help
            + listed
            + " Repeat it for each." * param.repeated
            + " [required]" * param.required,
            shell_complete=lambda ctx, _, typed: [c for c in choices if c.startswith(typed)],
        )
        if param.from_file:
            said = "The same from a file, or from stdin for -."
            yield click.Option(
                [f"{flags[-1]}-file", f"{param.name}_file"], metavar="PATH", help=said
            )
        for key, (flag, said) in self._scope_parts(param).items():
            yield click.Option([flag, f"scope_{key.lower()}"], metavar="TEXT", help=said)

    def _scope_parts(self, param: Param) -> dict[str, tuple[str, str]]:
        taken = {flag for other in self._offered for flag in other.flags}
        parts = _SCOPE_PARTS if self._op.writes else {"key": _SCOPE_PARTS["key"]}
        return {
            key: part
            for key, part in parts.items()
            if part[0] not in taken and param.shape == "scope"
        }

    def _value(self, param: Param, given: dict[str, Any]) -> Any:
        value = given[param.name]
        if param.shape == "scope":
            parts = {"kind": value} | {
                k: given[f"scope_{k.lower()}"] for k in self._scope_parts(param)
            }
            return {key: part for key, part in parts.items() if part is not None} or None
        if param.flags == [_FROM_A_FILE]:
            return value and _ids_in(read_input(value, _LONGEST_FILE_BYTES))
        if param.shape == "texts":
            split = [
                item for text in value for item in ([text] if param.repeated else text.split(","))
            ]
            return split or None
        if param.from_file and (path := given[f"{param.name}_file"]) is not None:
            if value is not None:
                flag = param.flags[-1]
                raise InvalidInput(f"{flag} and {flag}-file are both given.", hint="Leave one out.")
            return read_input(path, _LONGEST_FILE_BYTES)
        return value


def example_of(path: str, op: Operation) -> str:
    words = ["lore", *path.split()]
    for param in (param for param in op.params if param.key in op.example):
        value = op.example[param.key]
        items = value if isinstance(value, list) else [str(value)]
        if param.cli == POSITIONAL:
            words += items
        elif param.shape == "flag":
            words.append(param.flags[-1])
        elif param.flags == [_FROM_A_FILE]:
            words += [_FROM_A_FILE, "ids.txt"]
        else:
            words += [word for item in items for word in (param.flags[-1], item)]
    return shlex.join(words)


def _metavar(param: Param) -> str:
    if param.flags == [_FROM_A_FILE]:
        return "PATH"
    return "TEXT" if param.repeated else _METAVARS.get(param.shape, "TEXT")


def _is_dashed_text(argument: str) -> bool:
    return argument.startswith("-") and not re.fullmatch(
        r"--[a-z][\w-]*(=.*)?|-[a-z]\d*", argument, re.S
    )


def _ids_in(text: str) -> list[str]:
    """One to a line, perhaps after a bullet or in quotes. A # starts a comment."""
    lines = (re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+|(?:^|\s)#.*", "", line) for line in text.split("\n"))
    found = [line.strip(" \t,;\"'") for line in lines]
    return [line for line in found if line and line.lower() not in ("id", "ids")]


def _run_here(op: Operation, arguments: dict[str, Any], as_json: bool) -> None:
    from lore_notion.cli.common import finish_write, freshen, open_vault

    with open_vault() as vault:
        if op.max_age:
            freshen(vault, op.max_age(arguments), push=op.writes and not arguments.get("dryRun"))
        answer, touched = call_operation(vault, op, arguments, from_cli=True)
        if op.writes:
            pending = finish_write(vault, touched)
            answer = with_page_ids(vault, answer, touched)
            answer.data["pending"] = pending
    _print(answer, as_json)


def _print(answer: Answer[Any], as_json: bool) -> None:
    for warning in answer.warnings:
        warn(warning)
    if as_json:
        say_json(answer.data)
    else:
        say("\n".join(filter(None, [answer.headline, answer.vault_text])))
    if answer.failure:
        raise LoreError(answer.failure)
