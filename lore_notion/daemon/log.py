"""The daemon's log: on stderr, and in a file that rotates.

Every line names its vault. A line about one run, row or job names that too.
"""

import json
import os
import sys
import traceback
from typing import TYPE_CHECKING, Any

from loguru import logger

from lore_notion.model.text import one_line, printable
from lore_notion.settings.load import Settings

if TYPE_CHECKING:
    from loguru import Record

LOG_FILE = "daemon.log"


def open_log(settings: Settings) -> None:
    options: dict[str, Any] = {
        "level": "DEBUG" if settings.env.debug else settings.daemon.log_level.upper(),
        "format": _json_format if settings.daemon.log_format == "json" else _text_format,
        "diagnose": False,  # it would print variables, and so tokens and vault text
        "backtrace": False,
    }
    logger.remove()
    logger.configure(extra={"vault": settings.vault_folder.name})
    logger.add(sys.stderr, **options)
    logger.add(
        settings.vault_folder / LOG_FILE,
        rotation="5 MB",
        retention=3,
        encoding="utf-8",
        opener=lambda path, flags: os.open(path, flags, 0o600),
        **options,
    )


def log(level: str, message: str, **context: str | None) -> None:
    """The level EXCEPTION is ERROR with the traceback of the exception being handled."""
    bound = logger.bind(**{name: _safe(value) for name, value in context.items() if value})
    # The message is an argument, so that loguru reads no braces or markup in a user's text.
    if level == "EXCEPTION":
        bound.exception("{}", _safe(message))
    else:
        bound.log(level, "{}", _safe(message))


def _safe(text: str) -> str:
    return printable(one_line(text))


def _text_format(record: "Record") -> str:
    context = " ".join(f"{name}={{extra[{name}]}}" for name in record["extra"])
    return "{time:YYYY-MM-DD HH:mm:ss} {level: <7} {message} [" + context + "]\n{exception}"


def _json_format(record: "Record") -> str:
    line = {
        "time": record["time"].isoformat(),
        "level": record["level"].name.lower(),
        "message": record["message"],
        **record["extra"],
    }
    line.pop("json", None)  # stderr and the file share one record
    if record["exception"]:
        line["traceback"] = "".join(traceback.format_exception(record["exception"].value))
    record["extra"]["json"] = json.dumps(line)
    return "{extra[json]}\n"
