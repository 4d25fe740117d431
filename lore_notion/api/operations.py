"""Every operation as a method. `make docs` writes their signatures to `signatures.pyi`."""

import keyword
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from lore_notion.model.errors import nearest, unknown
from lore_notion.ops.operation import Operation
from lore_notion.ops.table import all_operations

Call = Callable[[Operation, Mapping[str, Any]], Any]


def python_name(command: str) -> str:
    """`memory save` is `memory_save`, and `import` is `import_`."""
    name = command.replace(" ", "_").replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def by_python_name() -> dict[str, Operation]:
    return {python_name(name): op for op in all_operations().values() for name in op.commands}


class Operations:
    def __init__(self, call: Call) -> None:
        self._call = call

    def __dir__(self) -> Iterable[str]:
        return by_python_name()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        known = by_python_name()
        if name not in known:
            likely = "".join(f" Did you mean {other}?" for other in nearest(name, known, 1))
            raise AttributeError(f"There is no operation {name}.{likely}")
        op = known[name]
        keys = {param.name: param.key for param in op.params}

        def method(**arguments: Any) -> Any:
            if stray := next((given for given in arguments if given not in keys), None):
                raise unknown("argument", stray, keys)
            return self._call(op, {keys[given]: value for given, value in arguments.items()})

        method.__name__, method.__doc__ = name, op.help
        return method
