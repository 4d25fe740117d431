"""The bodies that the live check sends. In each, it then changes the word `OLD` to `NEW`."""

from dataclasses import dataclass

OLD, NEW = "before", "after"


@dataclass(frozen=True, slots=True)
class Sample:
    assumption: str
    text: str  # as an agent would type it
    is_vital: bool = True
    needs_v2: bool = False


LINES = "One line.\n\nAnother line before.\n\nA third."
LAYOUT = """\
| Call | Tokens |
| --- | --- |
| read | one |
| write | before |

<details>
<summary>More</summary>
\tInside a toggle.
</details>

<callout icon="💡" color="yellow_bg">
\tInside a callout.
</callout>

<columns>
\t<column>
\t\tOn the left.
\t</column>
\t<column>
\t\tOn the right.
\t</column>
</columns>"""

SAMPLES = (
    Sample("Plain paragraphs come back as sent, and can be edited", LINES),
    Sample(
        "Addresses and file names change only by becoming links",
        "Run deploy.sh before you read https://example.com/a again.",
        is_vital=False,
    ),
    Sample(
        "Code keeps its language, and plain text stays plain",
        "```\nbefore\n```\n\n```ts\nlet a = 1;\n```\n\n```zsh\nls\n```\n\n```c++\nint a;\n```",
    ),
    Sample(
        "Code inside a list keeps its indentation",
        "1. One\n   - Two\n\n     ```python\n     if a:\n         before()\n     ```\n\nThe end.",
    ),
    Sample(
        "Code can hold a fence",
        "````markdown\n```sh\nls\n```\nbefore\n````\n\nThe end.",
        needs_v2=True,
    ),
    Sample("Literal underscores stay literal", r"Call \_\_init\_\_ before snake_case and \_a\_."),
    Sample(
        "Formatting and escapes come back as sent",
        '**bold** *italic* ~~struck~~ <span underline="true">under</span> `List<String>` '
        r'<span color="red">red</span> $`x`$ & before \<b\> \*a\* \$1 \`a\` \[a\] a\|b<br>The end.',
    ),
    Sample("Tables, toggles, callouts and columns come back as sent", LAYOUT),
)
