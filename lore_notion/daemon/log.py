"""The daemon's log: on stderr, and in a file that rotates."""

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

_TEXT = "{time:YYYY-MM-DD HH:mm:ss} {level: <7} {message}"


def open_log(settings: Settings) -> None:
    how: dict[str, Any] = {
        "level": "DEBUG" if settings.env.debug else settings.daemon.log_level.upper(),
        "format": _as_json if settings.daemon.log_format == "json" else _TEXT,
        "diagnose": False,  # it would print variables, and so tokens and vault text
        "backtrace": False,
    }
    logger.remove()
    logger.add(sys.stderr, **how)
    logger.add(
        settings.vault_folder / LOG_FILE,
        rotation="5 MB",
        retention=3,
        encoding="utf-8",
        opener=lambda path, flags: os.open(path, flags, 0o600),
        **how,
    )


def log(level: str, message: str) -> None:
    text = printable(one_line(message))
    if level == "EXCEPTION":
        logger.exception("{}", text)
    else:
        logger.log(level, "{}", text)


def _as_json(record: "Record") -> str:
    line = {"time": record["time"].isoformat(), "level": record["level"].name.lower()}
    fault = record["exception"]
    trace = {"traceback": "".join(traceback.format_exception(fault.value))} if fault else {}
    record["extra"]["line"] = json.dumps(line | {"message": record["message"]} | trace)
    return "{extra[line]}\n"
