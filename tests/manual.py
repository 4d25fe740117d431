"""`python -m tests.manual` writes the pages that are generated from the code."""

from lore_notion.mcp.definitions import describe
from lore_notion.model.registry import COLLECTIONS, DOCUMENTS, RECORDS, Layout
from lore_notion.ops.params import POSITIONAL
from lore_notion.ops.table import all_operations
from tests.reference import ROOT
from tests.signatures import signatures

_SCHEMA = """\
# Schema

Generated from `schemas/registry.json`. A field's name is its column's in a database that Lore
made, and its key in an export. *Merge* is [what happens when both sides change it](sync.md). In the
classic layout, tasks and decisions are rows of Memories. In the split layout, a link that can point
into several databases has a column for each, such as `Source` and `Source Decision`. A pull-only
field is read where a vault has it, and never written."""
_REFERENCE = """\
# Reference

Generated from the operations' declarations. Each of these also takes `--json`, and is a method of
[`lore.operations`](interfaces.md#python) in Python. `lore --help` also lists the commands that run
a process or set a machine up."""


def schema():
    parts = [_SCHEMA]
    for record in RECORDS.values():
        titles = [c.title for c in COLLECTIONS.values() if c.record is record]
        rows = [
            (
                f"`{field.name}`",
                field.kind.replace("_", "-")
                + (f" to {', '.join(field.targets)}" * bool(field.targets)),
                field.merge,
                field.direction,
                ", ".join(field.databases[Layout.SPLIT]),
                ", ".join(field.options),
            )
            for field in record.fields.values()
        ]
        header = ("Field", "Type", "Merge", "Direction", "Split databases", "Options")
        parts += [f"## {', '.join(titles)}", _table(header, rows)]
    kinds = [(name, spec.description) for name, spec in DOCUMENTS.kinds.items()]
    about = f"{DOCUMENTS.description} They are {DOCUMENTS.direction}: see [Sources](sources.md)."
    return [*parts, "## Documents", about, _table(("Kind", "Is"), kinds)]


def reference():
    parts = [_REFERENCE]
    for name, op in sorted(all_operations().items()):
        names = [f"`lore {command}`" for command in op.commands[1:]]
        if op.mcp:
            names.append(f"MCP `{op.tool}` `{op.action}`")
        rows = [
            (
                ""
                if p.cli is None
                else f"`{p.name.upper() if p.cli == POSITIONAL else ', '.join(p.flags)}`",
                f"`{p.key}`" if p.mcp and op.mcp else "",
                f"`{p.name}`",
                describe(p).replace(" | ", ", "),
                p.help.replace("<", "\\<"),
            )
            for p in op.params
        ]
        parts += [f"## lore {name}", op.help + (f" Also {', '.join(names)}." if names else "")]
        if rows:
            parts.append(_table(("Command line", "MCP", "Python", "Takes", "Meaning"), rows))
    return parts


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def pages():
    return {
        ROOT / f"docs/{page.__name__}.md": "\n\n".join(page()) + "\n"
        for page in (schema, reference)
    } | {ROOT / "lore_notion/api/signatures.pyi": signatures()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
