"""Reads which records a decision record says that it supersedes, or is superseded by."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from lore_notion.importer.adr_header import is_partial
from lore_notion.importer.columns import normalized
from lore_notion.importer.outline import TextLine

RELATION = re.compile(
    r"\b(?:(?P<by>(?:super[sc]eded|replaced|obsoleted)[ -]by|(?:reemplazad|sustituid|substitu[íi]d)"
    r"[oa] (?:por|pel[oa])|remplacée? par|ersetzt durch)|super[sc]edes|replaces)\b",
    re.IGNORECASE,
)

_LONGEST_LINE = 2_000
_IN_LINK = "\ufffc"  # stands for each character of a link's text, which is another record's title
# In running text, "replaces the 2 hosts" names no record.
_NAMES_A_RECORD = re.compile(r"\s*:|.*\badr\b|\W*\d+\W*$", re.IGNORECASE)
_PLACEHOLDERS = ("", "n a", "na", "none", "null", "nothing", "tbd")
_SENTENCE_END = re.compile(r"(?<!\bNo)(?<!\bNr)[.!?](?:\s|$)|。")
_CONDITION = r"if|once|when|unless|until"
_UNSURE_BEFORE = re.compile(
    rf"(?:\b(?:will|would|might|could|should|shall|to be|not|never|{_CONDITION})|(?-i:\bmay))\b"
    r"[^;]*$",
    re.IGNORECASE,
)
_UNSURE_AFTER = re.compile(rf"[^:;]*\b(?:{_CONDITION})\b")
_OTHER_RELATION = re.compile(
    r"\b(?:amend(?:s|ed)|extend(?:s|ed)|refine[sd]|clarifie[sd]|relate[sd]|complements|depends"
    r"|builds on|see also|because|but)\b",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    rf"(?P<link>{_IN_LINK}+)|(?P<word>(?:\b(?:adrs?|decisions?|records?|no\.)[ #]*(?=\d))?"
    r"\w+(?:[-_]\w+)*)",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"(?P<kind>(?:adr|decision|record|no\.)s?[-_ #]*)?(\d{1,5})(?:[-_]\D.*)?", re.I
)
_AND = r"and|y|e|et|und"
_JOINED = re.compile(rf"(?:[,;&/+]|\b(?:{_AND}))[\s#]*(?:ADR[- ]?)?$")
_STARTS_A_CLAUSE = re.compile(rf" (?!(?:{_AND}|on|as of|since)\b)[a-z]")


@dataclass(frozen=True, slots=True)
class Relation:
    is_superseded: bool  # the record that states it is the older one
    is_certain: bool  # it has no condition, and is not in the future
    rest: TextLine  # what follows the words of the relation


def relations(lines: Sequence[TextLine], *, anywhere: bool) -> Iterator[Relation]:
    """Without `anywhere`, only those that start a line."""
    for line in lines:
        if is_partial(line) or line.starts_with_code:
            continue
        found, words = [*RELATION.finditer(line.text[:_LONGEST_LINE])], _masked(line)
        # A link's text may be the whole statement. Further on, it is another record's title.
        found = [each for each in found if words[each.start()] != _IN_LINK or not each.start()]
        if not anywhere and found and line.text[: found[0].start()].strip():
            continue
        for each, end in zip(found, [*(m.start() for m in found[1:]), None], strict=False):
            start, text = each.end(), line.text[each.end() : end]
            links = [
                (max(first - start, 0), last - start, target)
                for first, last, target in line.links
                if start < last <= start + len(text)
            ]
            is_reference = anywhere or links or _NAMES_A_RECORD.match(text)
            if is_reference and normalized(text) not in _PLACEHOLDERS:
                before = _SENTENCE_END.split(words[: each.start()])[-1]
                after = _SENTENCE_END.split(words[start:end])[0]
                is_unsure = _UNSURE_BEFORE.search(before) or _UNSURE_AFTER.match(after)
                rest = TextLine(0, 0, text=text, links=links)
                yield Relation(bool(each["by"]), not is_unsure, rest)


def named_in(rest: TextLine, names: Collection[str]) -> Iterator[str | int]:
    """The first record that is named and those listed with it: a link's target, one of `names`,
    or a number. The list ends with its sentence, or where another relation starts.
    """
    words = _OTHER_RELATION.split(_SENTENCE_END.split(_masked(rest))[0])[0]
    is_first = True
    for found in _REFERENCE.finditer(words):
        before = words[: found.start()]
        named: list[str | int] = []
        if found["link"]:
            named += [to for first, _, to in rest.links if found.start() <= first < found.end()]
        elif len(found[0]) > 8 and found[0] in names:
            named.append(found[0])
        elif number := _NUMBER.fullmatch(found[0]):
            # A bare number after other words is a date, a count or a pull request.
            is_bare = is_first and not number["kind"] and re.search(r"\w", before)
            named += [] if is_bare else [int(number[2])]
        is_listed = (
            _JOINED.search(before)
            and before.count("(") == before.count(")")
            and not re.search(r"\b(?:on|as of|since|see)\b", before)
            and not _STARTS_A_CLAUSE.match(words, found.end())
        )
        if named and (is_first or is_listed):
            is_first = False
            yield from named


def _masked(line: TextLine) -> str:
    text = line.text[:_LONGEST_LINE]
    for first, last, _ in line.links:
        start = max(first, 0)
        text = text[:start] + _IN_LINK * len(text[start:last]) + text[max(last, start) :]
    return text
