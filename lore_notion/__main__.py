"""The `lore` command."""

import sys


def main() -> None:
    # A hook runs at every prompt, so it goes its own way before anything heavy is imported.
    if sys.argv[1:2] == ["hooks"] and sys.argv[2:] and "--help" not in sys.argv:
        from lore_notion.hooks.entry import run_hook

        run_hook(sys.argv[2:])
        return
    from lore_notion.cli.main import lore

    lore(prog_name="lore")


if __name__ == "__main__":
    main()
