"""An operation: a typed input, a function, a typed result, and the surfaces that offer it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NotRequired, TypedDict, TypeVar, get_args

from lore_notion.model.time import MINUTE_S
from lore_notion.ops.params import Param, params_of

Data = TypeVar("Data", bound=Mapping[str, Any])
Function = TypeVar("Function", bound=Callable[[Any, Any], "Answer[Any]"])
# From a call's arguments, how old the mirror may be, in seconds, before the call syncs first.
MaxAge = Callable[[Mapping[str, Any]], float]

FRESH_FOR_S = 10 * MINUTE_S


class Result(TypedDict):
    """The base of every result. The caller of the operation fills it in."""

    warnings: NotRequired[list[str]]
    failure: NotRequired[str]  # in Python only: why the command would exit 1


@dataclass(slots=True)
class Answer(Generic[Data]):
    headline: str  # in Lore's words, quoting at most a title
    data: Data  # what `--json` prints and Python returns
    vault_text: str = ""  # anything that people or agents wrote, which a surface marks as data
    footer: str = ""  # in Lore's words again
    warnings: list[str] = field(default_factory=list)
    failure: str = ""  # the answer is shown, and then the command fails with this

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.headline, self.vault_text, self.footer]))


@dataclass(frozen=True, slots=True)
class Operation:
    name: str  # `memory save`: the MCP tool `lore-memory`, and its action `save`
    commands: tuple[str, ...]
    function: Callable[[Any, Any], Answer[Any]]
    example: Mapping[str, Any]
    writes: bool
    mcp: bool
    admin: bool
    uses_model: bool
    max_age: MaxAge | None

    @property
    def tool(self) -> str:
        return f"lore-{self.name.split()[0]}"

    @property
    def action(self) -> str:
        return self.name.split()[1]

    @property
    def help(self) -> str:
        return inspect.cleandoc(self.function.__doc__ or "")

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    @property
    def context_type(self) -> type[Any]:
        return self._annotation(0)

    @property
    def input_type(self) -> type[Any]:
        return self._annotation(1)

    @property
    def result_type(self) -> type[Any]:
        result: type[Any] = get_args(self._annotation(2))[0]
        return result

    @property
    def params(self) -> list[Param]:
        return params_of(self.input_type)

    def _annotation(self, place: int) -> type[Any]:
        found: type[Any] = [*self.function.__annotations__.values()][place]
        return found


OPERATIONS: dict[str, Operation] = {}


def operation(
    name: str,
    *aliases: str,
    example: Mapping[str, Any],
    writes: bool = False,
    mcp: bool = True,
    admin: bool = False,
    uses_model: bool = False,
    max_age: MaxAge | None = None,
) -> Callable[[Function], Function]:
    """Declares a function of a session and an input. Its name is a command, as is each alias.

    The command line and Python offer every operation, and MCP does unless `mcp` is false.
    `admin` marks one that looks after the vault instead of recalling from it: it counts no reads,
    does not warn that the mirror is old, and pushes for itself whatever it writes. A running
    daemon answers one that `uses_model`.
    A function that must work on a damaged cache takes a `Machine` in place of the session.
    """

    def declare(function: Function) -> Function:
        how = (example, writes, mcp, admin, uses_model, max_age)
        OPERATIONS[name] = Operation(name, (name, *aliases), function, *how)
        return function

    return declare
