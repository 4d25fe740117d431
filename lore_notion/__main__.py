"""The `lore` command."""


def main() -> None:
    from lore_notion.cli.main import lore

    lore(prog_name="lore")


if __name__ == "__main__":
    main()
