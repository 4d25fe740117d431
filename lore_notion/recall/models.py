"""Where the search model's files are. Only `download` touches the network."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lore_notion.files.atomic import write_private
from lore_notion.model.errors import LoreError
from lore_notion.model.text import one_line
from lore_notion.settings import paths

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

_TOKENIZER = "tokenizer.json"
_USUAL_FILES = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_REPOSITORY = re.compile(r"[A-Za-z0-9][\w.-]*/[\w.-]+")


class ModelError(LoreError):
    """The search model cannot be fetched or run. Keyword search does not need it."""


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    onnx: Path
    tokenizer: Path
    query_prefix: str
    passage_prefix: str
    pooling: str
    identity: str  # stored vectors are of use only under the identity that made them


def locate(settings: "Settings") -> Model | None:
    """None if it is switched off, or is not on this machine."""
    if not settings.env.embeddings:
        return None
    if folder := _folder(settings):
        files = [folder / name for name in _onnx_names(settings)]
        return _model(settings, next(filter(Path.is_file, files), files[0]), folder / _TOKENIZER)
    try:
        onnx, tokenizer = json.loads(_locations_file(settings).read_bytes())
        return _model(settings, Path(onnx), Path(tokenizer))
    except (OSError, ValueError, TypeError):
        return None


def download(settings: "Settings", *, again: bool = False) -> Model:
    """Into Hugging Face's cache, once. It shows its own progress on a terminal."""
    if not again and (model := locate(settings)):
        return model
    name = settings.recall.model
    if _folder(settings) or not _REPOSITORY.fullmatch(name):
        raise ModelError(
            f'recall.model is "{name}", which is no folder with {_TOKENIZER} and an ONNX file.',
            hint="Name such a folder, or a repository such as Xenova/all-MiniLM-L6-v2.",
        )
    if settings.env.offline:
        raise ModelError(
            f"The search model {name} is not here, and LORE_OFFLINE is set.",
            hint="Run `lore index` without it.",
        )
    files = _fetch(name, _onnx_names(settings), again)
    write_private(_locations_file(settings), json.dumps(files))
    model = locate(settings)
    assert model
    return model


def _fetch(name: str, onnx_names: tuple[str, ...], again: bool) -> list[str]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # its retries would break up a JSON log
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        tokenizer = hf_hub_download(name, _TOKENIZER, force_download=again)
        for file in onnx_names:
            try:
                return [hf_hub_download(name, file, force_download=again), tokenizer]
            except EntryNotFoundError:
                continue
        reason = f"it has no {' or '.join(onnx_names)}"
    except Exception as error:  # its HTTP library, and so its errors, differ by version
        reason = one_line(str(error), 200)
    raise ModelError(
        f"Cannot download the search model {name}: {reason}",
        hint="Search uses keywords meanwhile. Check recall.model, then run `lore index`.",
    )


def _onnx_names(settings: "Settings") -> tuple[str, ...]:
    return (settings.recall.model_file,) if settings.recall.model_file else _USUAL_FILES


def _folder(settings: "Settings") -> Path | None:
    folder = (settings.config_root or settings.cwd) / os.path.expanduser(settings.recall.model)  # noqa: PTH111
    return folder if os.path.isdir(folder) else None  # noqa: PTH112


def _locations_file(settings: "Settings") -> Path:
    """It records where the model was downloaded to, so a search need not import the hub."""
    wanted = f"{settings.recall.model} {settings.recall.model_file}"
    name = hashlib.sha256(wanted.encode()).hexdigest()[:16]
    return paths.vault_folder("models", settings.environ) / f"{name}.json"


def _model(settings: "Settings", onnx: Path, tokenizer: Path) -> Model | None:
    if not (onnx.is_file() and tokenizer.is_file()):
        return None
    recall = settings.recall
    with onnx.open("rb") as file:  # a sample from among the weights tells two models apart
        size = file.seek(0, os.SEEK_END)
        file.seek(size // 2)
        sample = hashlib.sha256(file.read(65_536)).hexdigest()[:16]
    identity = json.dumps([size, sample, recall.passage_prefix, recall.pooling])
    prefixes = (recall.query_prefix, recall.passage_prefix)
    return Model(recall.model, onnx, tokenizer, *prefixes, recall.pooling, identity)
