"""Has a daemon answer a whole `lore search` or `lore wake-up`, which saves loading the commands."""

import os
import sys

from lore_notion.client.daemon import COMMAND_LINE, ask_daemon


def served_by_daemon(words: list[str]) -> bool:
    """False, with nothing printed, if this process has to do the work or explain a mistake."""
    if not (printed := ask_daemon(COMMAND_LINE, {"words": words})):
        return False
    try:
        printed["stdout"].encode(sys.stdout.encoding)
        sys.stderr.write(printed["stderr"])
        sys.stdout.write(printed["stdout"])
        sys.stdout.flush()
    except (UnicodeEncodeError, AttributeError):
        return False
    except BrokenPipeError:
        os._exit(1)  # the reader, such as `head`, has gone
    return True
