"""Every command and its arguments. A command's code is imported only when it runs."""

import argparse
import os
import sys
from typing import Any, NamedTuple, NoReturn

Argument = tuple[str, dict[str, Any]]


class Command(NamedTuple):
    handler: str
    """`module` or `module:function`, inside this package."""
    help: str
    example: str
    arguments: tuple[Argument, ...] = ()


def _arg(name: str, help: str, metavar: str | None = None, **more: Any) -> Argument:
    return name, {"help": help, **({"metavar": metavar} if metavar else {}), **more}


def _flag(name: str, help: str) -> Argument:
    return _arg(name, help, action="store_true")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"give a whole number above zero, not {text!r}")
    return int(text)


_ID = _arg("id", "a dispatch's id, or any unique start or end of it", "ID")
_ANY_ID = _arg("id", _ID[1]["help"], "ID", nargs="?")
_PATH = _arg("path", "a git checkout (default: here)", "PATH", nargs="?", default=".")
_REPO = _arg("--repo", "a git checkout (default: here)", "PATH", default=".")
_DIFF = _arg("diff", "a file with a unified diff, or - for standard input", "DIFF")
_DETACH = _flag("--detach", "return at once")
_TOTAL = _arg("--budget", "the new total, in dollars", "USD")
_TIMEOUT = _arg("--timeout", "the longest it may run (default: 30m)", "DURATION")
_LABEL = _arg("--label", "only issues with this label; may be repeated", "L", action="append", default=[])
_LIMIT = _arg("--limit", "at most this many (default: 10)", "N", type=_count, default=10)
_MODEL = (
    _arg("--budget", "the most it may cost, in dollars (default: 2)", "USD"),
    _TIMEOUT,
    _arg("--max-turns", "the most model turns", "N"),
    _arg("--model", "the model, whose name picks the provider", "NAME"),
    _arg("--base-url", "the address of the model's API", "URL"),
    _arg("--effort", "low, medium, high or max", "LEVEL"),
)
_APPROVAL = _arg("--approval", "auto, on-request, on-failure, never or yolo (default: auto)", "POLICY")
_COMMANDS = (
    _arg("--setup-command", "installs the repository's dependencies (default: found)", "COMMAND"),
    _arg("--test-command", "runs the repository's tests (default: found)", "COMMAND"),
)
SETTING_FLAGS = (
    *(name[2:].replace("-", "_") for name, _ in (*_MODEL, _APPROVAL, *_COMMANDS)),
    "route",
    "engine",
)

COMMANDS = {
    "demo": Command(
        "launch:demo",
        "run the whole pipeline on a bundled repository, for $0",
        "demo --no-browser",
        (_flag("--no-browser", "don't open the dashboard"),),
    ),
    "fix": Command(
        "launch:fix",
        "fix issues, and prove each fix with the repository's tests",
        "fix owner/repo#12 --budget 3 --publish",
        (
            _arg(
                "issues", "an issue's URL or owner/repo#12; or owner/repo with --label or --limit", "ISSUE", nargs="*"
            ),
            _arg("--repo", "a repository to fix without an issue", "PATH|URL"),
            _arg("--text", "what is wrong in --repo", "TEXT"),
            _arg("--file", "a file that says what is wrong in --repo, or -", "F"),
            *_MODEL,
            _arg("--route", "auto, quick or agent (default: auto)", "ROUTE"),
            _arg("--engine", "builtin or claude (default: builtin)", "ENGINE"),
            _APPROVAL,
            *_COMMANDS,
            _arg("--base", "the branch to start from and aim at", "BRANCH", default=""),
            _flag("--publish", "open a draft pull request if the fix is proven, with no finding"),
            _flag("--local", "work even if the issue is taken or the project bans AI; this can't be published"),
            _DETACH,
            _arg("--from", "a file that lists issues, one a line, or -", "FILE", dest="source"),
            _LABEL,
            _arg("--limit", "at most this many of a repository's issues (default: 10)", "N", type=_count),
            _arg("--batch-budget", "the most that the batch may cost", "USD"),
            _arg("--until", "when the batch stops: 07:30, 6h or 2027-01-31T07:30", "TIME"),
            _flag("--dry-run", "show what would run, and the most it could cost"),
        ),
    ),
    "ask": Command(
        "launch:ask",
        "answer a question about a repository, with checked citations",
        'ask pallets/flask "How are blueprints registered?"',
        (_arg("repo", "a path or an address", "REPO"), _arg("question", "the question", "QUESTION"), *_MODEL, _DETACH),
    ),
    "chat": Command(
        "chat", "work with the agent on a copy of a checkout", "chat . --budget 1", (_PATH, *_MODEL, _APPROVAL)
    ),
    "ls": Command("read:ls", "list dispatches, newest first", "ls"),
    "show": Command("read:show", "show a dispatch: evidence, cost, and what to do next", "show ID", (_ID,)),
    "tail": Command("read:tail", "print a dispatch's log, and follow it while it runs", "tail ID", (_ID,)),
    "diff": Command("read:diff", "print a dispatch's change so far", "diff ID | git apply", (_ID,)),
    "checkout": Command(
        "handover",
        "make a new git checkout with a dispatch's change committed",
        "checkout ID ../fixed",
        (_ID, _arg("path", "a new or empty folder (default: named after the dispatch)", "PATH", nargs="?")),
    ),
    "report": Command(
        "report",
        "what is ready, what needs you, and what it cost",
        "report --since 12h --markdown",
        (_arg("--since", "leave out what ended longer ago", "DURATION"), _flag("--markdown", "print Markdown")),
    ),
    "stop": Command(
        "steer:stop",
        "stop a dispatch, a batch, or everything",
        "stop --all",
        (_ANY_ID, _arg("--batch", "a batch's id", "BATCH"), _flag("--all", "every open dispatch")),
    ),
    "resume": Command(
        "steer:resume",
        "go on from the log, paying for nothing twice",
        "resume ID --budget 4",
        (_ANY_ID, _TOTAL, _flag("--all", "give your keys to all queued work, and end a pause"), _DETACH),
    ),
    "publish": Command("steer:publish", "open the draft pull request", "publish ID", (_ID,)),
    "follow-up": Command(
        "steer:follow_up",
        "act on new reviews and failed checks",
        "follow-up ID --budget 4",
        (_ID, _TOTAL, _DETACH),
    ),
    "approve": Command("steer:approve", "allow the tool call that a dispatch waits on", "approve ID", (_ID,)),
    "deny": Command("steer:deny", "refuse the tool call that a dispatch waits on", "deny ID", (_ID,)),
    "issues": Command(
        "issues",
        "list open issues that are free to take, the likeliest first",
        "issues owner/repo --label bug",
        (_arg("repo", "a repository's address", "REPO"), _LABEL, _LIMIT),
    ),
    "brief": Command("brief", "a repository's languages, stack, test command and AI policy", "brief .", (_PATH,)),
    "locate": Command(
        "locate", "rank the code that the issue on standard input is about", "locate < issue.md", (_REPO, _LIMIT)
    ),
    "apply": Command("apply", "apply a diff to this folder: all of it, or nothing", "apply fix.diff", (_DIFF,)),
    "verify": Command(
        "verify",
        "judge any patch with the repository's tests",
        "verify --repo . fix.diff",
        (_REPO, _DIFF, *_COMMANDS, _TIMEOUT),
    ),
    "mcp": Command(
        "mcp",
        "serve the code tools to an MCP client, on stdio",
        "mcp .",
        (_PATH, _flag("--write", "offer the editing tools too")),
    ),
    "daemon": Command(
        "daemon",
        "start, stop or look at the daemon; `run` keeps it in the foreground",
        "daemon status",
        (_arg("action", "what to do", choices=("start", "stop", "status", "run")),),
    ),
    "open": Command(
        "daemon:open_page",
        "open the dashboard, through a one-time link",
        "open",
        (_ANY_ID, _flag("--no-browser", "only print the link")),
    ),
    "doctor": Command("doctor", "check git, the sandbox, toolchains, keys and the daemon", "doctor"),
    "gc": Command(
        "gc",
        "delete trees and caches that are not needed",
        "gc --all",
        (
            _flag("--all", "empty the caches"),
            _arg("--logs", "also delete the logs of dispatches that ended longer ago than this", "DURATION"),
        ),
    ),
    "config": Command(
        "config",
        "show each setting and where it came from, or set one",
        "config daily_cap 10",
        (
            _arg("name", "a setting", "NAME", nargs="?"),
            _arg("value", "its new value", "VALUE", nargs="?"),
            _flag("--unset", "remove it from your settings"),
        ),
    ),
    "completion": Command(
        "about:completion",
        "print the script that completes commands in your shell",
        "completion bash",
        (_arg("shell", "the shell", choices=("bash", "zsh", "fish")),),
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from opensrcer.cli.output import emit, say

        message += f". See `{self.prog} --help`."
        say(f"{self.prog}: {message}", "red", file=sys.stderr)
        if "--json" in sys.argv:
            emit({"error": message})
        sys.exit(2)


def parse(words: list[str]) -> argparse.Namespace:
    if len(words) > 1 and words[0] == "--json":
        words = [words[1], "--json", *words[2:]]
    if words and words[0] in COMMANDS:  # Building every parser would take longer than starting a dispatch.
        parser = _Parser(prog=f"opensrcer {words[0]}", allow_abbrev=False)
        return _fill(parser, COMMANDS[words[0]]).parse_intermixed_args(words[1:])
    parser = whole()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    return parser.parse_args(words or ["--help"])


def whole() -> _Parser:
    parser = _Parser(
        prog="opensrcer",
        description="Give it an issue and a dollar limit. Get a fix that tests prove, ready as a draft pull request.",
        epilog="Start with `opensrcer demo`, which costs nothing. Each command has --help and --json.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.set_defaults(handler="about:version", json=False)
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, command in COMMANDS.items():
        _fill(commands.add_parser(name, help=command.help), command)
    return parser


def _fill(parser: _Parser, command: Command) -> _Parser:
    parser.description = command.help[0].upper() + command.help[1:] + "."
    parser.epilog = f"example: opensrcer {command.example}"
    for name, details in (*command.arguments, _flag("--json", "print one JSON value and nothing else")):
        parser.add_argument(name, **details)
    parser.set_defaults(handler=command.handler)
    return parser
