"""Citing a file's lines, and telling whether a checkout still has them."""

import re
from dataclasses import dataclass, replace

from lore_notion.files.checkout import Checkout
from lore_notion.files.fingerprints import LARGEST_FILE_BYTES, FileLines, file_lines
from lore_notion.model.citations import Citation, CitationState, parse_citation
from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import count_of, one_line
from lore_notion.vault.session import Session

_NAMED_PATH = re.compile(
    r"(?<![\w/.:@-])(?P<path>(?:[\w.@+-]*/)+[\w.@+-]*\w|[\w.-]+\.[A-Za-z]\w*|[A-Z][a-z]+file\b)"
    r"(?P<lines>(?::|#L)\d{1,8}(?:-L?\d{1,8})?)?"
)
_MOST_NAMED = 10
_MOST_TRIED = 200
_LONGEST_TEXT = 100_000
_COMMIT_DIGITS = 12


@dataclass(frozen=True, slots=True)
class Checked:
    citation: Citation
    state: CitationState
    title: str = ""  # of a page that this machine holds
    moved_to: str = ""  # of a file that was renamed, whether or not it has also changed
    lines: tuple[int, int] | None = None  # where the cited lines are now

    @property
    def is_stale(self) -> bool:
        return self.state in (CitationState.CHANGED, CitationState.MISSING)


def cite_file(session: Session, reference: str, *, commit: str | None = None) -> Citation:
    """`reference` is PATH or PATH:FIRST-LAST, from the working directory or else from the top."""
    checkout, asked = session.checkout, parse_citation(reference)
    shown = one_line(reference, 200)
    for path, lines in ((reference, None), (asked.path, asked.lines)):
        for name in dict.fromkeys([checkout.name_of(path), checkout.name_of(checkout.root / path)]):
            if name and checkout.file_status(name):
                return taken(session, Citation(name, lines), commit)
    name = checkout.name_of(asked.path)
    if name is None or not checkout.is_inside(name):
        raise InvalidInput(
            f"{shown} leads outside this checkout.", hint=f"Cite a file under {checkout.root}."
        )
    raise InvalidInput(
        f"There is no file {shown} to cite.",
        hint="Give a file's path, as in src/retry.py:40-52, or the link of a page in a source.",
    )


def taken(session: Session, citation: Citation, commit: str | None = None) -> Citation:
    """With the fingerprint of its lines as they are now."""
    checkout = session.checkout
    if (held := _lines_of(checkout, citation.path)) is None:
        raise InvalidInput(
            f"{citation.path} cannot be read, or is over {LARGEST_FILE_BYTES:,} bytes.",
            hint="Cite a smaller file.",
        )
    first, last = citation.lines or (1, held.count)
    if citation.lines and not 1 <= first <= last <= held.count:
        raise InvalidInput(
            f"{citation.place} is out of range: the file has {count_of(held.count, 'line')}.",
            hint="Give the first line and the last, counting from 1.",
        )
    fingerprint = held.fingerprint(first, last)
    copies = len(held.places(fingerprint, last - first + 1)) if citation.lines else 1
    commit = checkout.last_commit(citation.path) if commit is None else commit
    repository = re.sub(r"[\s();]", "", session.repository)
    about = (fingerprint, copies, commit[:_COMMIT_DIGITS], repository)
    return Citation(citation.path, citation.lines, *about)


def paths_named_in(session: Session, text: str) -> list[str]:
    """From the top of the checkout, for the files that exist."""
    checkout = session.checkout
    paths = dict.fromkeys(match["path"] for match in _NAMED_PATH.finditer(text[:_LONGEST_TEXT]))
    names = (
        checkout.name_of(top / path) for path in paths for top in (checkout.cwd, checkout.root)
    )
    return [name for name in names if name and checkout.file_status(name)]


def files_named_in(session: Session, text: str) -> list[Citation]:
    """Those that exist. One that git ignores is on no other machine, and may be a secret."""
    if not session.settings.features.auto_citations:
        return []
    found: dict[str, Citation] = {}
    named = dict.fromkeys(match.groups() for match in _NAMED_PATH.finditer(text[:_LONGEST_TEXT]))
    for path, lines in [*named][:_MOST_TRIED]:
        for reference in dict.fromkeys([path + (lines or ""), path]):
            try:
                citation = cite_file(session, reference, commit="")
            except InvalidInput:
                continue
            found[citation.place] = citation
            break
    ignored = session.checkout.ignored([each.path for each in found.values()])
    kept = [each for each in found.values() if each.path not in ignored]
    if len(kept) > _MOST_NAMED:
        session.warn(f"It names {len(kept)} files, and only the first {_MOST_NAMED} are cited.")
    return [taken(session, each) for each in kept[:_MOST_NAMED]]


def check_file(session: Session, citation: Citation) -> Checked:
    """Git is asked only if the cited text is not where it was."""
    checkout, unknown = session.checkout, Checked(citation, CitationState.UNKNOWN)
    if not citation.fingerprint or (citation.lines and citation.lines[0] > citation.lines[1]):
        return unknown
    held = _lines_of(checkout, citation.path)
    if held is None and not checkout.is_inside(citation.path):
        return unknown
    is_foreign = citation.repository and session.repository not in ("", citation.repository)
    found = held and _find(held, citation)
    if found and not is_foreign:
        return found
    if citation.commit and not checkout.has_commit(citation.commit):
        return unknown  # another repository, or a branch that has yet to get that text
    if not citation.commit and citation.repository != session.repository:
        return unknown
    if found or checkout.file_status(citation.path):
        return found or Checked(citation, CitationState.CHANGED)
    return _follow_rename(checkout, citation)


def _follow_rename(checkout: Checkout, citation: Citation) -> Checked:
    """Git knows of a rename once it is staged. Before that, an untracked file has the text."""
    renamed = checkout.renamed_since(citation.commit).get(citation.path) if citation.commit else ""
    if not renamed and citation.commit and (last := checkout.last_change(citation.path)):
        renamed = checkout.renamed_since(f"{last}^").get(citation.path)  # it was committed later
    ending = citation.path.rpartition(".")[2]
    is_committed = renamed or checkout.has_removed(citation.path)
    alike = () if is_committed else (name for name in checkout.untracked if name.endswith(ending))
    for name in [renamed] if renamed else [*alike][:_MOST_TRIED]:
        if (held := _lines_of(checkout, name)) and (found := _find(held, citation)):
            return replace(found, state=CitationState.MOVED, moved_to=name)
    if renamed and checkout.file_status(renamed):
        return Checked(citation, CitationState.CHANGED, moved_to=renamed)
    return Checked(citation, CitationState.MISSING)


def _find(held: FileLines, citation: Citation) -> Checked | None:
    if citation.lines is None:
        is_same = held.fingerprint(1, held.count) == citation.fingerprint
        return Checked(citation, CitationState.UNCHANGED) if is_same else None
    first, last = citation.lines
    places = held.places(citation.fingerprint, last - first + 1)
    # With fewer copies than there were, the one that is gone may be the one that was cited.
    if len(places) < max(1, citation.copies):
        return None
    start = min(places, key=lambda place: abs(place - first))
    return Checked(citation, CitationState.UNCHANGED, lines=(start, start + last - first))


def _lines_of(checkout: Checkout, name: str) -> FileLines | None:
    status = checkout.file_status(name)
    return file_lines(checkout.root / name, status) if status else None
