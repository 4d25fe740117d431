"""The `lore` command."""

import os
import sys


def main() -> None:
    # What runs at every prompt or session goes its own way before anything heavy is imported.
    words = sys.argv[1:]
    match words if "--help" not in words and "-h" not in words else []:
        case ["hooks", _, *_]:
            from lore_notion.hooks.entry import run_hook

            run_hook(words[1:])
            os._exit(0)  # the prompt waits for this process, and Python is slow to tidy up
        case (
            ["mcp"]
            | ["mcp", "--optional"]
            | ["mcp", "--folder", _]
            | ["mcp", "--optional", "--folder", _]
        ):
            from lore_notion.mcp.stdio import run_server

            folder = words[-1] if "--folder" in words else None
            return run_server(optional="--optional" in words, folder=folder)
        case ["search" | "wake-up", *_]:
            from lore_notion.client.command_line import served_by_daemon

            if served_by_daemon(words):
                return None
    from lore_notion.cli.main import lore

    lore(prog_name="lore")
    return None


if __name__ == "__main__":
    main()
