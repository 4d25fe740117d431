"""All that a profile holds besides its words, and which of its files hold it."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from lore_notion.settings.document import Document, KeyPath
from lore_notion.settings.profile_columns import ProfileColumn, read_columns
from lore_notion.settings.profile_model import MANIFEST, Profile
from lore_notion.settings.profile_reading import (
    MIGRATIONS,
    check_keys,
    file_in,
    list_at,
    mapping_at,
    read_document,
    read_manifest,
    value_at,
)
from lore_notion.settings.profile_steps import Step, Unsupported, read_steps, versions_in

PROMPTS = (
    *("autosaveExtractionFilter", "autosaveToolGuidance", "atomicLearningExtraction"),
    *("digestSynthesis", "conflictJudge", "longmemevalSimulatedAutosave"),
)


class Form(Enum):
    WORDS = auto()  # YAML in which every scalar is text
    DATA = auto()  # YAML with numbers and booleans
    TEXT = auto()


@dataclass(frozen=True, slots=True)
class ProfileFile:
    path: Path
    form: Form


@dataclass(slots=True)
class Contents:
    files: dict[str, ProfileFile] = field(default_factory=dict)  # by the name it is given
    columns: list[ProfileColumn] = field(default_factory=list)
    prompts: dict[str, str] = field(default_factory=dict)  # each one's key in `files`
    evals: list[str] = field(default_factory=list)
    migrations: list[Path] = field(default_factory=list)  # as in .lore/migrations
    upgrades: dict[tuple[str, str], list[Step]] = field(default_factory=dict)  # classic's

    @property
    def migration_names(self) -> list[str]:
        return [*(path.stem for path in self.migrations), *map("__".join, self.upgrades)]

    @property
    def unused(self) -> list[str]:
        """A sentence on each part that does less here than in classic."""
        parts = {
            "Lore does not use a profile's prompts": [*self.prompts],
            "Lore does not run a profile's evals": self.evals,
            "Lore reads these columns, but never writes to them": [c.label for c in self.columns],
            "Lore cannot run these steps": [
                f"{step.id} ({step.kind}, in {'__'.join(versions)})"
                for versions, steps in self.upgrades.items()
                for step in steps
                if isinstance(step, Unsupported)
            ],
        }
        return [f"{what}: {', '.join(names)}." for what, names in parts.items() if names]


def contents_of(profile: Profile) -> Contents:
    contents = Contents()
    if profile.path is None:
        return contents
    manifest, folder = read_manifest(profile.path)
    contents.files[MANIFEST] = ProfileFile(manifest.path, Form.WORDS)
    if folder.is_dir():
        _add_named_files(contents, manifest, folder)
        _add_migrations(contents, folder, profile.family)
    return contents


def _add_named_files(contents: Contents, manifest: Document, folder: Path) -> None:
    def add(key: KeyPath, form: Form) -> str:
        named = value_at(manifest, key)
        path = file_in(folder, named, manifest.place(key))
        name = str(named).strip().replace("\\", "/")
        # A file that is named twice keeps its first form, which is the one that Lore acts on.
        contents.files.setdefault(name, ProfileFile(path, form))
        return name

    if manifest.data.get("taxonomy") is not None:
        add(("taxonomy",), Form.WORDS)
    if manifest.data.get("schema") is not None:
        schema = contents.files[add(("schema",), Form.DATA)]
        contents.columns = read_columns(read_document(schema.path))
    check_keys(manifest, ("prompts",), PROMPTS, f"The prompts are {', '.join(PROMPTS)}.")
    for key in mapping_at(manifest, ("prompts",)):
        contents.prompts[key] = add(("prompts", key), Form.TEXT)
    for place in range(len(list_at(manifest, ("evals",)))):
        contents.evals.append(add(("evals", place), Form.DATA))


def _add_migrations(contents: Contents, folder: Path, family: str) -> None:
    for found in sorted((folder / MIGRATIONS).glob("[!.]*")):
        if found.suffix.lower() not in (".yaml", ".yml"):
            continue
        name = f"{MIGRATIONS}/{found.name}"
        path = file_in(folder, name, str(folder))
        if versions := versions_in(path):
            contents.upgrades[versions] = read_steps(path, family)
        else:
            contents.migrations.append(path)
        contents.files[name] = ProfileFile(path, Form.DATA if versions else Form.WORDS)
