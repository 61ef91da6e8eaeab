"""`chat`: a conversation in the terminal. What it shows, and its history, come from the logs."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable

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
from opensrcer.events.conversation import Reply, Stream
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


def run(args: Namespace) -> int:
    home = Home()
    order = {"kind": "chat", "repo": launch.place(args.path), "options": launch.flags(args)}
    started = client.post(home, "/api/dispatches", order | client.supply(home, github=False, model=args.model or ""))
    chat = Terminal(home, started["id"], Console(file=sys.stderr if args.json else sys.stdout, highlight=False))
    if (state := follow.until_rest(home, chat.id, follow.Screen(quiet=True))).outcome != "answered":
        raise Refusal(state.reason)
    chat.loop()
    if args.json:
        emit(chat.detail)
    return 0


class Terminal(follow.Screen):
    def __init__(self, home: Home, id: str, console: Console) -> None:
        self.home = home
        self.id = id
        self._console = console
        self._stream = Live(console=console, transient=True, auto_refresh=False)
        self._streamed = self._replied = ""
        self._budget: float | None = None

    @property
    def detail(self) -> views.Detail:
        return views.detail(self.home.logs / f"{self.id}.log")

    def loop(self) -> None:
        self._print(
            f"Working on a copy of {self.detail.request.repo}. /apply brings changes home; /help has more.", "dim"
        )
        read = self._reader()
        while True:
            try:
                if (text := read().strip()) == "/exit":
                    return
                self._handle(text)
            except EOFError:
                return
            except KeyboardInterrupt:
                continue
            except Refusal as refusal:
                self._print(str(refusal), "red")

    def _reader(self) -> Callable[[], str]:
        if not sys.stdin.isatty():
            return input
        earlier = (log.read(self.home.logs / f"{chat.id}.log") for chat in self._chats()[:_RECALLED_CHATS][::-1])
        history = InMemoryHistory([event.text for events in earlier for event in events if isinstance(event, Question)])
        completer = WordCompleter(list(HELP), sentence=True, meta_dict=HELP)
        session: PromptSession[str] = PromptSession(history=history, completer=completer, complete_while_typing=False)
        return lambda: session.prompt(f"{render.spend(self.detail)} > ")

    def _handle(self, text: str) -> None:
        command, _, argument = text.partition(" ")
        if command == "/diff":
            self._diff(self.detail.diff or "Nothing has changed yet.")
        elif command == "/cost":
            self._cost(argument.strip())
        elif command == "/resume":
            self._resume(argument.strip())
        elif command == "/help" or (re.fullmatch(r"/\w*", command) and command not in HELP):
            self._print(render.table(list(HELP.items())))
        elif text:
            self._send(text)

    def _send(self, text: str) -> None:
        before, path = self.detail, self.home.logs / f"{self.id}.log"
        message = {"text": text, "budget": self._budget} | client.supply_for(self.home, before.request)
        offset = path.stat().st_size
        try:
            client.post(self.home, f"/api/dispatches/{self.id}/say", message)
            self._budget = None
            while follow.until_rest(self.home, self.id, self, offset).status == "waiting":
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
        if after.outcome != "answered":
            self._print(after.reason + " `/cost USD` gives it more." * (after.outcome == "over_budget"), "yellow")

    def _cost(self, total: str) -> None:
        if total:
            self._budget = layers.dollars(total, "The budget")
            return self._print(f"From your next message, the budget is {render.dollars(self._budget)} in all.")
        return self._print(f"{render.spend(self.detail)}, in {len(self.detail.turns)} calls.")

    def _resume(self, name: str) -> None:
        chats = [chat for chat in self._chats() if chat.id != self.id]
        if not name:
            return self._print(render.listing(chats[:20]) if chats else "There is no earlier chat.")
        found = next((c for c in chats if c.title == name or c.id.startswith(name) or c.id.endswith(name)), None)
        if found is None:
            raise NotFound(f"No other chat is named {name}. /resume lists them.")
        self.id = found.id
        self._print(f"Going on with {found.title}, in {self.detail.request.repo}.", "dim")
        return self._markdown(self.detail.answer or "")

    def _chats(self) -> list[views.Summary]:
        return [summary for summary in views.listing(self.home)[0] if summary.kind == "chat"]

    def event(self, event: Event, state: State) -> None:
        if isinstance(event, Stream):
            self._streamed += event.text
        elif isinstance(event, Reply | Answer):
            self.clear()
            if isinstance(event, Reply) or event.text != self._replied:
                self._markdown(event.text)
            self._replied = event.text if isinstance(event, Reply) else ""
        elif line := follow.step_line(event, state):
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
            # Rich decodes entities, so they could spell control characters.
            self._console.print(Markdown(harmless(text).replace("&#", "&amp;#"), hyperlinks=False))

    def _diff(self, text: str) -> None:
        self._console.print(Syntax(harmless(text).rstrip("\n"), "diff", theme="ansi_dark", word_wrap=True))
