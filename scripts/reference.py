"""Write docs/commands.md and docs/settings.md from the code. A test checks that they are current."""

import ast
import inspect
import itertools
import json
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import msgspec

from opensrcer import settings
from opensrcer.cli.parser import COMMANDS, Argument

DOCS = Path(__file__).parent.parent / "docs"
MADE = "<!-- Made by `python -m scripts.reference`. -->"

COMMANDS_HEAD = """\
# Commands

Exit codes: 0 the job was done, 1 it was not, 2 wrong usage, 130 interrupted. With `--json`, standard output is one JSON
value; an error is `{"error": text}`. A dispatch is a `Detail` and a list holds `Summary` objects, both defined in
[openapi.json](openapi.json). A command that needs the daemon starts it. `NO_COLOR` turns colour off."""

SETTINGS_HEAD = """\
# Settings

Each layer overrides the one before:

1. `/etc/opensrcer/config.toml`
2. `$OPENSRCER_HOME/config.toml`; the home is `~/.opensrcer` unless you set it
3. a repository's `.opensrcer.toml`, which may only set `setup_command` and `test_command`, for when you have not
4. variables such as `OPENSRCER_DAILY_CAP=10`; a list is separated by commas, and a table is inline TOML
5. flags

`opensrcer config` shows each value and where it came from. Settings travel with each dispatch, so a change needs no
restart, and `opensrcer resume --all` hands it to queued work. `listen`, `port`, `public_url` and `oidc` are read when
the daemon starts.

```toml
model = "ollama:qwen3:8b"
daily_cap = 10
prices."qwen3:8b" = { input = 0, output = 0 }
```

Keys are never settings. They come from your shell: `ANTHROPIC_API_KEY`, `GEMINI_API_KEY`, `OPENAI_API_KEY`,
`OPENROUTER_API_KEY`, and `GITHUB_TOKEN` or else `gh auth token`."""


def commands() -> str:
    parts = [MADE, COMMANDS_HEAD]
    for name, command in COMMANDS.items():
        about = f"{command.help[0].upper()}{command.help[1:]}. Example: `opensrcer {command.example}`"
        rows = [(f"`{_usage(argument)}`", argument[1]["help"]) for argument in command.arguments]
        parts += [f"## {name}", about, *([_table(("Argument", "Meaning"), rows)] if rows else [])]
    return "\n\n".join(parts) + "\n"


def _usage(argument: Argument) -> str:
    name, details = argument
    value = details.get("metavar") or "|".join(details.get("choices", ()))
    return f"{name} {value}".strip() if name.startswith("-") else value


def setting_page() -> str:
    parts = [MADE, SETTINGS_HEAD]
    for kind, heading in (
        (settings.Options, "Of a dispatch, and kept in its log"),
        (settings.Settings, "Of the machine"),
    ):
        parts += [f"## {heading}", _table(("Name", "Default", "Meaning"), _fields(kind))]
    return "\n\n".join(parts) + "\n"


def _fields(kind: type) -> list[tuple[str, ...]]:
    defaults, hints, rows = msgspec.to_builtins(settings.Settings()), get_type_hints(kind), []
    match ast.parse(inspect.getsource(kind)).body:
        case [ast.ClassDef(body=body)]:
            for pair in itertools.pairwise(body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(meaning))):
                        default = defaults[name] if name != "oidc" else None
                        rows.append(
                            (
                                f"`{name}`",
                                f"`{json.dumps(default)}`" if default else "",
                                meaning + _choices(hints[name]),
                            )
                        )
    return rows


def _choices(hint: object) -> str:
    literal = next((each for each in (hint, *get_args(hint)) if get_origin(each) is Literal), None)
    return f" One of {', '.join(f'`{word}`' for word in get_args(literal))}." if literal else ""


def _table(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (head, *rows))
    return "\n".join([next(lines), "|" + "---|" * len(head), *lines])


PAGES = {"commands.md": commands, "settings.md": setting_page}

if __name__ == "__main__":
    for page, make in PAGES.items():
        (DOCS / page).write_text(make())
