"""`chat`: a conversation in the terminal. What it shows, and its history, come from the logs."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path

from markdown_it import MarkdownIt
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.syntax import Syntax
from rich.text import Text

from dispatches import log
from dispatches.events import Event, State
from opensrcer import layers, views
from opensrcer.cli import client, follow, launch, render
from opensrcer.cli.output import emit, harmless
from opensrcer.errors import NotFound, Refusal
from opensrcer.events.conversation import Reply, Stream, ToolStarted
from opensrcer.events.work import Answer, Question
from opensrcer.home import Home

HELP = {
    "/diff": "show the change so far",
    "/verify": "judge it with the repository's tests",
    "/apply": "bring it into your checkout, keeping your own edits",
    "/checkpoint": "[NAME] mark the files as they are",
    "/restore": "[NAME] go back to a checkpoint",
    "/compact": "replace the conversation with a summary",
    "/model": "[NAME] show or change the model",
    "/cost": "[USD] show the cost, or give the chat a new total budget",
    "/save": "[NAME] name this chat",
    "/resume": "[NAME] list earlier chats, or go on with one",
    "/help": "show this",
    "/exit": "leave; Ctrl-D does too, and Ctrl-C ends a turn",
}
_RECALLED_CHATS = 10
_LONGEST_DIFF = 80
# Rich would drop `List<T>` as HTML, and decode entities, which can spell control characters.
_MARKDOWN = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"]).disable("entity")


def run(args: Namespace) -> int:
    home = Home()
    order = {"kind": "chat", "repo": launch.place(args.path), "options": launch.flags(args)}
    started = client.post(home, "/api/dispatches", order | client.supply(home, github=False, model=args.model or ""))
    if (state := follow.until_rest(home, started["id"], follow.Screen(quiet=True))).outcome != "answered":
        raise Refusal(state.reason)
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        chat = Terminal(home, started["id"])
        chat.loop()
    if args.json:
        emit(chat.detail)
    return 0


class Terminal(follow.Screen):
    """With no terminal, each line of input is a message, and the first that fails or needs an approval is the last."""

    def __init__(self, home: Home, id: str) -> None:
        self.home = home
        self.id = id
        self._attended = sys.stdin.isatty()
        self._console = Console(highlight=False)
        self._stream = Live(console=self._console, transient=True, auto_refresh=False)
        self._streamed = self._replied = ""
        self._asides: set[tuple[str, str]] = set()
        """Each is shown once, though every message is a run of its own, which says again which key pays."""
        self._budget: float | None = None

    @property
    def detail(self) -> views.Detail:
        return views.detail(self._log(self.id))

    def _log(self, id: str) -> Path:
        return self.home.logs / f"{id}.log"

    def loop(self) -> None:
        self._print(
            f"Working on a copy of {self.detail.request.repo}. /apply brings changes home; /help has more.", "dim"
        )
        read = self._reader() if self._attended else input
        while True:
            try:
                self._handle(read().strip())
            except EOFError:
                return
            except (KeyboardInterrupt, Refusal) as error:
                if not self._attended:
                    raise
                if isinstance(error, Refusal):
                    self._print(str(error), "yellow")

    def _reader(self) -> Callable[[], str]:
        earlier = reversed(list(islice(self._chats(), _RECALLED_CHATS)))
        history = InMemoryHistory([text for chat in earlier for text in self._messages(chat.id)])
        completer = WordCompleter(list(HELP), sentence=True, meta_dict=HELP)
        session: PromptSession[str] = PromptSession(history=history, completer=completer, complete_while_typing=False)
        return lambda: session.prompt(f"{render.spend(self.detail)} > ")

    def _handle(self, text: str) -> None:
        command, _, argument = text.partition(" ")
        if command == "/exit":
            raise EOFError
        if command == "/diff":
            self._diff(self.detail.diff or "Nothing has changed yet.")
        elif command == "/cost":
            self._cost(argument.strip())
        elif command == "/resume":
            self._resume(argument.strip())
        elif command == "/help" or (re.fullmatch(r"/\w*", command) and command not in HELP):
            self._print(render.table(list(HELP.items())))
        elif text:
            budget, self._budget = self._budget, None
            self._turn({"text": text, "budget": budget})

    def _turn(self, message: dict[str, object] | None = None) -> None:
        """Send a message, or take up the turn that is under way, and see it to its end."""
        before, path = self.detail, self._log(self.id)
        offset = path.stat().st_size
        try:
            if message:
                supply = client.supply_for(self.home, before.request)
                client.post(self.home, f"/api/dispatches/{self.id}/say", message | supply)
            while follow.until_rest(self.home, self.id, self, offset).status == "waiting" and self._attended:
                offset = path.stat().st_size
                follow.ask_approval(self.home, self.id)
        except KeyboardInterrupt:
            client.post(self.home, f"/api/dispatches/{self.id}/stop")
            follow.until_rest(self.home, self.id, follow.Screen(quiet=True))
        after = self.detail
        changed = [part for part in re.split(r"(?m)^(?=diff --git )", after.diff) if part not in before.diff]
        if changed:
            lines = "".join(changed).splitlines()
            self._diff("\n".join(lines[:_LONGEST_DIFF] + ["… /diff shows the rest."] * (len(lines) > _LONGEST_DIFF)))
        if after.status == "waiting":
            raise Refusal(f"{after.reason} See it with `opensrcer show {views.short(self.id)}`; then approve or deny.")
        if after.outcome != "answered":
            raise Refusal(after.reason + " `/cost USD` gives it more." * (after.outcome == "over_budget"))

    def _cost(self, total: str) -> None:
        if total:
            self._budget = layers.dollars(total, "The budget")
            return self._print(f"From your next message, the budget is {render.dollars(self._budget)} in all.")
        detail = self.detail
        guessed = sum(turn.cost_usd for turn in detail.turns if turn.estimate)
        note = f" {render.dollars(guessed)} of it is the most that the calls which broke off can cost." * bool(guessed)
        return self._print(f"{render.spend(detail)}, in {len(detail.turns)} calls.{note}")

    def _resume(self, name: str) -> None:
        others = (chat for chat in self._chats() if chat.id != self.id)
        if not name:
            listed = list(islice(others, 20))
            return self._print(render.listing(listed) if listed else "There is no earlier chat.")
        chats = list(others)
        titled = [chat for chat in chats if chat.title == name]
        found = titled[:1] or [chat for chat in chats if chat.id.startswith(name) or chat.id.endswith(name)]
        if len(found) != 1:
            raise NotFound(f"{name} names {len(found) or 'no'} other chats. /resume lists them.")
        self.id, self._budget = found[0].id, None
        detail = self.detail
        self._print(f"Going on with {render.one_line(detail.title)}, in {detail.request.repo}.", "dim")
        return self._markdown(detail.answer or "") if detail.status == "ended" else self._turn()

    def _chats(self) -> Iterator[views.Summary]:
        """Those in which something was said, newest first."""
        return (each for each in views.listing(self.home)[0] if each.kind == "chat" and any(self._messages(each.id)))

    def _messages(self, id: str) -> Iterator[str]:
        return (event.text for event in log.read(self._log(id)) if isinstance(event, Question))

    def event(self, event: Event, state: State) -> None:
        if isinstance(event, Stream):
            self._streamed += event.text
        elif isinstance(event, Reply | Answer):
            self.clear()
            if isinstance(event, Reply) or event.text != self._replied:
                self._markdown(event.text)
            self._replied = event.text if isinstance(event, Reply) else ""
        elif (line := follow.step_line(event, state)) and line not in self._asides:
            if line[1] == "dim":
                self._asides.add(line)
            if isinstance(event, ToolStarted):
                self.clear()
            self._print(line[0], line[1] or "cyan")

    def status(self, state: State) -> None:
        """The end of what is streaming. It makes way for the whole reply."""
        if self._console.is_terminal:
            self._stream.start()
            end = "\n".join(harmless(self._streamed[-1200:]).split("\n")[-12:])
            self._stream.update(Text(end or "…", "dim"), refresh=True)

    def clear(self) -> None:
        self._streamed = ""
        self._stream.update("")
        self._stream.stop()

    def _print(self, text: str, style: str = "") -> None:
        self._console.print(Text(harmless(text), style), soft_wrap=True)

    def _markdown(self, text: str) -> None:
        if text.strip():
            shown = Markdown("", hyperlinks=False)
            shown.parsed = _MARKDOWN.parse(harmless(text))
            self._console.print(shown)

    def _diff(self, text: str) -> None:
        self._console.print(Syntax(harmless(text).rstrip("\n"), "diff", theme="ansi_dark", word_wrap=True))
