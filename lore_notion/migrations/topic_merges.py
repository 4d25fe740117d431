"""The file of `lore migrate --merge-topics`: `merges: [{canonical, aliases}]`, in YAML."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from lore_notion.model.errors import InvalidInput
from lore_notion.model.labels import task_words
from lore_notion.model.text import one_line, printable

LONGEST_BYTES = 256_000
_FORM = "Write `merges:`, and under it entries with `canonical: Name` and `aliases: [One, Two]`."


def read_topic_merges(text: str, source: str) -> dict[str, list[str]]:
    try:
        # With no types, so that a topic called 2027 or No stays text.
        entries: Any = YAML(typ="base", pure=True).load(text)["merges"]
        listed = [(entry["canonical"], entry["aliases"]) for entry in entries]
    except (YAMLError, RecursionError, ValueError, OverflowError, AssertionError) as error:
        raise InvalidInput(
            f"{source} is not YAML: {one_line(str(error), 160)}", hint=_FORM
        ) from None
    except (KeyError, TypeError):
        raise InvalidInput(f"{source} does not list merges.", hint=_FORM) from None
    merges: dict[str, list[str]] = {}
    seen: set[str] = set()
    for name, aliases in listed:
        names = [name, *(aliases if isinstance(aliases, list) else [aliases])]
        if not all(
            isinstance(each, str) and each.strip() and printable(each) == each for each in names
        ):
            raise InvalidInput(f"{source} has a name that is blank or is not text.", hint=_FORM)
        for each in [
            name,
            *(alias for alias in names[1:] if task_words(alias) != task_words(name)),
        ]:
            if task_words(each) in seen:
                raise InvalidInput(f'{source} lists "{each}" twice.', hint="Keep one of them.")
            seen.add(task_words(each))
        merges[name.strip()] = names[1:]
    return merges
