"""Writes small inputs, imports them and reads the vault back."""

import json

from tests.hosts.test_install import write

A, B, C, D, E, F = (letter * 8 + "0000400080000000" + letter * 8 for letter in "abcdef")


def run(replica, path, files=None, **how):
    """Imports PATH, or with "" discovers. Returns all that the import said."""
    write(replica.project / path, files or {})
    how |= {"path": str(replica.project / path)} if path else {"discover": True}
    done = replica.do("import", **how, yes=True)
    return " ".join([*done.get("warnings", []), *map(str, done["skipped"])])


def rows(replica, *collections):
    lines = map(json.loads, replica.do("export")["content"].splitlines())
    found = [line["fields"] | line for line in lines]
    wanted = collections or ("memories", "decisions", "tasks")
    return [row for row in found if row["collection"] in wanted]


def titles(replica, *collections):
    return sorted(row.get("Title") or row["Name"] for row in rows(replica, *collections))


def bodies(replica):
    return sorted(row["body"] for row in rows(replica))


def titled(replica, title):
    (row,) = (row for row in rows(replica) if row["Title"] == title)
    return row


def adr(title, status):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\nWe chose {title}.\n"


def html(title, body, properties=""):
    table = f'<table class="properties"><tbody>{properties}</tbody></table>' if properties else ""
    header = f'<header><h1 class="page-title">{title}</h1>{table}</header>'
    return f'<article class="page sans">{header}<div class="page-body">{body}</div></article>'


def html_table(header, *lines):
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join(f"<tr>{''.join(line)}</tr>" for line in lines)
    return f'<table class="collection-content"><thead><tr>{head}</tr></thead>{body}</table>'


def title_cell(title, href):
    return f'<td class="cell-title"><a href="{href}">{title}</a></td>'
