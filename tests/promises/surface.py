"""Every public name. `python -m tests.promises.surface` adds the new ones to the released list."""

import inspect
import json
from contextlib import closing

import click

import lore_notion
from lore_notion.api.operations import by_python_name, python_name
from lore_notion.cli.main import COMMANDS, UNLISTED, lore
from lore_notion.daemon.routes import Commands, build_routes
from lore_notion.model.time import Clock
from lore_notion.ops.table import tools
from lore_notion.runtime.stats import Stats
from lore_notion.runtime.worker import Worker
from tests.reference import ROOT

RELEASED = ROOT / "fixtures/surface.txt"


def _command(path, command):
    yield path
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    yield from (f"{path} argument {place}" for place, _ in enumerate(arguments, 1))
    for option in (p for p in command.params if p not in arguments):
        yield from (f"{path} {flag}" for flag in (*option.opts, *option.secondary_opts))
        yield from (f"{path} {option.opts[-1]}={c}" for c in getattr(option.type, "choices", ()))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{path} {name}", inner)


def _mcp():
    for tool, actions in tools().items():
        for action, op in actions.items():
            yield f"mcp {tool} {action}"
            for param in (param for param in op.params if param.mcp):
                name = f"mcp {tool} {action} {param.key}"
                yield f"{name}: {param.shape}"
                yield from (f"{name}={choice}" for choice in param.choices or ())
                yield from [f"{name} may be left out"] * (not param.required)


def _python():
    for name in lore_notion.__all__:
        yield f"python {name}"
        value = getattr(lore_notion, name)
        own = {**vars(value), **value.__annotations__} if inspect.isclass(value) else {}
        for member in (m for m in own if m == "__init__" or not m.startswith("_")):
            yield f"python {name}.{member}"
            if inspect.isfunction(own[member]):
                for place, p in enumerate(inspect.signature(own[member]).parameters.values()):
                    at = f"{place}: " * (p.kind is p.POSITIONAL_OR_KEYWORD)
                    yield from [f"python {name}.{member}({at}{p.name})"] * (p.name != "self")


def _python_operations():
    for name, op in by_python_name().items():
        yield f"python Lore.operations.{name}"
        if name == python_name(op.name):
            yield from (f"python Lore.operations.{name}({param.name})" for param in op.params)


def _routes():
    with closing(Worker()) as worker:
        for route in build_routes(worker, None, Stats(Clock()), Commands(None, None)).routes:
            methods = set(getattr(route, "methods", None) or ["ANY"]) - {"HEAD"}
            yield from (f"route {method} {route.path}" for method in methods)


def _settings(node, known, path=""):
    node = known.get(node.get("$ref", "").rpartition("/")[2], node)
    for key, inner in node.get("properties", {}).items():
        yield f"setting {path}{key}"
        yield from _settings(inner, known, f"{path}{key}.")
    for inner in (*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
        yield from _settings(inner, known, path) if isinstance(inner, dict) else ()


def surface():
    context = click.Context(lore)
    names = {*_mcp(), *_python(), *_python_operations(), *_routes()}
    for name in COMMANDS | UNLISTED:
        names.update(_command(f"lore {name}", lore.get_command(context, name)))
    schema = json.loads((ROOT / "schemas/lore-yaml.schema.json").read_text(encoding="utf-8"))
    return names | set(_settings(schema, schema["$defs"]))


def released():
    return set(RELEASED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    RELEASED.write_text("\n".join(sorted(released() | surface())) + "\n", encoding="utf-8")
