"""Builds commands from the operation table. They only parse, call and print."""

import math
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import click

from lore_notion.cli.output import json_text, say, say_json, warn
from lore_notion.client.daemon import ask_daemon
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.model.text import one_line, printable
from lore_notion.ops.operation import Answer, Operation
from lore_notion.ops.params import POSITIONAL, Param, from_json_text
from lore_notion.ops.table import commands_under
from lore_notion.vault.scopes import LAYERS

Perform = Callable[[Operation, dict[str, Any]], Answer[Any]]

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
    "path": "PATH",
    "scope": "KIND[:ANCHOR]",
}


def build(word: str, summary: str) -> click.Command | None:
    """The command or group of that name, if any operation declares it."""
    if not (found := commands_under(word)):
        return None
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


def printed_by(words: list[str], perform: Perform) -> dict[str, str] | None:
    """For the daemon, which answers a search in place of the process that was asked."""
    command = _built(words[0])
    return command.printed(words[1:], perform) if isinstance(command, _Leaf) else None


def parsed(words: list[str]) -> tuple[Operation, dict[str, Any]]:
    """For the dashboard, which runs the commands that Lore itself suggests."""
    command, rest = _built(words[0]), words[1:]
    if isinstance(command, click.Group):
        command, rest = command.commands[rest[0]], rest[1:]
    assert isinstance(command, _Leaf), words
    return command.op, command.arguments(command.make_context(command.name, rest).params)


@lru_cache(maxsize=8)
def _built(word: str) -> click.Command | None:
    return build(word, "")


class _Leaf(click.Command):
    def __init__(self, name: str, path: str, op: Operation) -> None:
        self.op = op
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
        if self.op.uses_model and "--" not in args:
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
        op, arguments = self.op, self.arguments(given)
        if op.uses_model and (served := ask_daemon(op.name, arguments)):
            for warning in served.pop("settingsWarnings"):
                warn(warning)
            _print(Answer(**served), as_json)
        else:
            _run_here(op, arguments, as_json)

    def printed(self, words: list[str], perform: Perform) -> dict[str, str] | None:
        """What `run` would print. None for a mistake or a failure, which it leaves to `run`."""
        try:
            given = self.make_context(self.name, words, help_option_names=[]).params
        except click.ClickException:
            return None
        if (answer := perform(self.op, self.arguments(given))).failure:
            return None
        text = json_text(answer.data) if given["as_json"] else printable(answer.text)
        warnings = (printable(f"Warning: {one_line(warning)}\n") for warning in answer.warnings)
        return {"stdout": text and f"{text}\n", "stderr": "".join(warnings)}

    def arguments(self, given: dict[str, Any]) -> dict[str, Any]:
        values = ((param.key, self._value(param, given)) for param in self._offered)
        return {key: value for key, value in values if value is not None}

    def _declare(self, param: Param) -> Iterator[click.Parameter]:
        if param.cli == POSITIONAL:
            count = -1 if param.shape == "texts" else 1
            yield click.Argument(
                [param.name], required=param.required, nargs=count, type=self._type(param)
            )
            return
        flags = param.flags
        if param.shape == "flag":
            both = flags[-1]
            if param.default is not False and "/" not in both:
                both += f"/--no-{both[2:]}"
            yield click.Option(
                [*flags[:-1], both, param.name], is_flag=True, default=None, help=param.help
            )
            return
        choices = [*LAYERS.values(), "host"] if param.shape == "scope" else param.choices
        yield click.Option(
            [*flags, param.name],
            type=self._type(param),
            multiple=param.shape == "texts" and flags != [_FROM_A_FILE],
            metavar=_metavar(param),
            help=_help(param, choices),
            shell_complete=partial(_completions, choices) if choices else None,
        )
        if param.from_file:
            yield click.Option(
                [f"{flags[-1]}-file", f"{param.name}_file"],
                metavar="PATH",
                help="The same from a file, or from stdin for -.",
            )
        for key, (flag, meaning) in self._scope_parts(param).items():
            yield click.Option([flag, f"scope_{key.lower()}"], metavar="TEXT", help=meaning)

    def _type(self, param: Param) -> Any:
        """An admin command exits 2 for a value out of range. Any other fails as it does in MCP."""
        if param.shape == "path":
            return click.Path(readable=False, allow_dash=True)
        if self.op.admin and param.choices:
            return click.Choice(param.choices)
        if self.op.admin and param.between and param.shape in ("integer", "number"):
            low, high = param.between
            most = high if high < math.inf else None
            if param.shape == "number":
                return click.FloatRange(low, most)
            return click.IntRange(int(low), int(most) if most else None)
        return None

    def _scope_parts(self, param: Param) -> dict[str, tuple[str, str]]:
        taken = {flag for other in self._offered for flag in other.flags}
        parts = _SCOPE_PARTS if self.op.writes else {"key": _SCOPE_PARTS["key"]}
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
            return value and _ids_in(_read_file(value))
        if param.shape == "texts":
            return [item for text in value for item in _items_in(text, param)] or None
        if param.from_file and (path := given[f"{param.name}_file"]) is not None:
            if value is not None:
                flag = param.flags[-1]
                raise InvalidInput(f"{flag} and {flag}-file are both given.", hint="Leave one out.")
            return _read_file(path)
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


def _help(param: Param, choices: Sequence[str]) -> str:
    parts = [param.help]
    if choices:
        parts.append(f"One of: {', '.join(choices)}.")
    if param.repeated:
        parts.append("Repeat it for each.")
    if param.required:
        parts.append("[required]")
    return " ".join(parts)


def _completions(choices: Sequence[str], ctx: object, param: object, typed: str) -> list[str]:
    return [choice for choice in choices if choice.startswith(typed)]


def _items_in(text: str, param: Param) -> list[Any]:
    if isinstance(listed := from_json_text(text, list), list):
        return listed
    return [text] if param.repeated else text.split(",")


def _read_file(path: str) -> str:
    from lore_notion.cli.terminal import Terminal

    return Terminal().read_file(path, _LONGEST_FILE_BYTES)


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
    from lore_notion.cli.terminal import Terminal, settings_here
    from lore_notion.ops import calling
    from lore_notion.runtime.session import Machine
    from lore_notion.runtime.vault import OpenVault

    settings, terminal = settings_here(), Terminal(as_json=as_json)
    if op.context_type is Machine:
        machine = Machine(settings, terminal)
        _print(calling.run_on_machine(op, machine, arguments, from_cli=True), as_json)
        return
    with OpenVault(settings) as vault:
        for warning in calling.sync_if_too_old(vault, op, arguments, terminal):
            warn(warning)
        answer, touched = calling.call_operation(
            vault, op, arguments, from_cli=True, frontend=terminal
        )
        if op.writes and not op.admin:
            pending = terminal.push(vault, touched)
            answer = calling.with_page_ids(vault, answer, touched)
            answer.data["pending"] = pending
    _print(answer, as_json)


def _print(answer: Answer[Any], as_json: bool) -> None:
    for warning in answer.warnings:
        warn(warning)
    if as_json:
        say_json(answer.data)
    elif text := answer.text:
        say(text)
    if answer.failure:
        raise LoreError(answer.failure)
