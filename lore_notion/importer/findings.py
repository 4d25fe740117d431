"""What an import has to say about its input. Every format follows the same three rules:

1. What is not understood is named, with the way to map it. It never gets a default in silence.
2. Nothing vanishes. A cell that fits no field, or does not parse, is kept in its row's text.
3. Only a row that cannot be imported at all stops the import, and all such rows are listed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from shlex import quote

from lore_notion.importer.columns import normalized
from lore_notion.model.errors import InvalidInput
from lore_notion.model.plan import Skip
from lore_notion.model.registry import RECORDS, FieldSpec
from lore_notion.model.secrets import redacted
from lore_notion.model.text import one_line

NO_STATUS = "none"  # what --map calls the status of a record that states none

_EXAMPLES = 20
_INVALID_LISTED = 1_000


class Findings:
    def __init__(self, mappings: Iterable[str] = ()) -> None:
        self.skipped: list[Skip] = []  # what is not meant to be a row
        self.invalid: list[Skip] = []
        self.columns_in_text: set[str] = set()
        self._mapped = dict(map(_mapping, mappings))
        self._used: set[str] = set()
        self._examples: dict[str, list[str]] = {}
        self._counts: Counter[str] = Counter()

    def note(self, warning: str, example: str = "") -> None:
        """One warning is given for all its examples. `{}` in it stands for them."""
        if example not in (examples := self._examples.setdefault(warning, [])):
            self._counts[warning] += 1
            examples += [example] if len(examples) < _EXAMPLES else []

    def mapped(self, field: FieldSpec, text: str) -> str | None:
        """The option that --map gives to this text, if the field has it."""
        if not self._mapped or (option := self._mapped.get(_key(text))) not in field.options:
            return None
        self._used.add(_key(text))
        return option

    def not_understood(self, field: FieldSpec, text: str, place: str, instead: str = "") -> None:
        shown = quoted(text).replace("{}", "{ }")
        choice = quote(f"{shown[1:-1]}=NAME").replace("{}", "{ }")
        self.note(
            f"The {field.name} {shown} is not understood, so it is {instead or 'left empty'}: "
            f"{{}}. Add --map {choice}, where NAME is one of {', '.join(field.options)}.",
            place,
        )

    def unread(self, place: str, column: str, text: str, advice: str) -> None:
        warning = f"Cells that cannot be read are kept at the end of the text: {{}}. {advice}"
        self.note(warning.strip(), f"{place}, {one_line(column, 40)} {quoted(text)}")

    def skip(self, place: str, reason: str) -> None:
        self.skipped.append(Skip("", "", reason, place))

    @contextmanager
    def reading(self, place: str) -> Iterator[None]:
        """An error inside makes that row or file invalid, and the import goes on to the next."""
        try:
            yield
        except InvalidInput as error:
            self.refuse(place, error)

    def refuse(self, place: str, error: InvalidInput) -> None:
        self.invalid.append(Skip("", "", str(error), place))

    def stop_if_invalid(self, source: str) -> None:
        if not self.invalid:
            return
        places = defaultdict(list)
        for each in self.invalid[:_INVALID_LISTED]:
            places[each.reason].append(each.source)
        lines = [f"{'; '.join(sources)}: {reason}" for reason, sources in places.items()]
        if (more := len(self.invalid) - _INVALID_LISTED) > 0:
            lines.append(f"There are {more:,} more, which --skip-invalid --json lists.")
        them = "it" if len(self.invalid) == 1 else "them"
        raise InvalidInput(
            " ".join([f"Nothing was imported from {source}.", *lines]),
            hint=f"Correct {them}, or add --skip-invalid to import the rest.",
        )

    def warnings(self) -> Iterator[str]:
        if self.columns_in_text:
            names = one_line(", ".join(sorted(self.columns_in_text)), 300)
            yield f"Cells that fit no field are kept at the end of the text: {names}."
        for warning, examples in self._examples.items():
            more = self._counts[warning] - len(examples)
            listed = [*examples, *([f"and {more:,} more"] if more else [])]
            yield warning.replace("{}", "; ".join(listed), 1)
        if unused := sorted(self._mapped.keys() - self._used):
            yield f"--map matched nothing for: {', '.join(unused)}."


def quoted(text: str) -> str:
    return f'"{one_line(redacted(text[:400]), 80)}"'


def _key(text: str) -> str:
    """An emoji has no words."""
    return normalized(text) or text.strip()


def _mapping(given: str) -> tuple[str, str]:
    text, _, name = given.rpartition("=")
    fields = (field for record in RECORDS.values() for field in record.fields.values())
    options = {normalized(option): option for field in fields for option in field.options}
    if not text.strip() or normalized(name) not in options:
        raise InvalidInput(
            f"--map cannot be {quoted(given)}.",
            hint="Give what the file says and then one of Lore's options, as in Shelved=cancelled.",
        )
    return _key(text), options[normalized(name)]
