"""The languages of code blocks. Notion takes a fence with any other name to be JavaScript."""

PLAIN_TEXT = "plain text"

_NAMES = """
abap abc agda arduino assembly bash basic bnf c c# c++ clojure coffeescript coq css dart dhall diff
docker ebnf elixir elm erlang f# flow fortran gherkin glsl go graphql groovy haskell hcl html idris
java javascript json julia kotlin latex less lisp livescript lua makefile markdown markup matlab
mathematica mermaid nix objective-c ocaml pascal perl php powershell prolog protobuf purescript
python r racket reason ruby rust sass scala scheme scss shell smalltalk solidity sql swift toml
typescript vb.net verilog vhdl webassembly xml yaml java/c/c++/c#
"""
LANGUAGES = frozenset(
    {*_NAMES.split(), PLAIN_TEXT, "ascii art", "llvm ir", "notion formula", "visual basic"}
)
_OTHER_NAMES = {
    PLAIN_TEXT: "text txt plain plaintext none",
    "bash": "sh",
    "shell": "zsh fish console shell-session sh-session terminal",
    "c#": "cs csharp",
    "c++": "cpp cxx",
    "docker": "dockerfile",
    "f#": "fsharp",
    "go": "golang",
    "hcl": "terraform tf",
    "javascript": "js jsx mjs node",
    "json": "jsonc json5 jsonl",
    "kotlin": "kt",
    "latex": "tex",
    "makefile": "make",
    "markdown": "md",
    "objective-c": "objc",
    "powershell": "ps1 pwsh",
    "protobuf": "proto",
    "python": "py python3 pycon",
    "ruby": "rb",
    "rust": "rs",
    "typescript": "ts tsx",
    "yaml": "yml",
}
_ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases.split()}


def language_named(label: str) -> str:
    """Notion's full name for what follows a fence. A name that is new to us stays as it is."""
    label = label.strip().lower()
    return _ALIASES.get(label, label or PLAIN_TEXT)


def known_language(label: str) -> str:
    """The same for a fence that somebody typed, which may say more, or name anything."""
    first_word = label.replace("{", " ").replace(",", " ").strip().partition(" ")[0]
    names = map(language_named, (label, first_word))
    return next((name for name in names if name in LANGUAGES), PLAIN_TEXT)
