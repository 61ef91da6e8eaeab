"""What one run has at hand. Each thing is made when it is first needed, and from the log where the log has it."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from dispatches.events import Created, Event
from dispatches.journal import Journal
from opensrcer.agent.model import Model
from opensrcer.agent.toolbox import working_tools
from opensrcer.checkout import Checkout, Origin, local_origin
from opensrcer.code import brief
from opensrcer.crucible.crucible import Crucible
from opensrcer.environment import GITHUB_KEY
from opensrcer.events.work import Base, Briefed, Changed, Note
from opensrcer.forge import address, clones, local
from opensrcer.forge.github import GitHub
from opensrcer.forge.protocol import Forge
from opensrcer.home import Home
from opensrcer.sandbox.choose import choose
from opensrcer.sandbox.protocol import Sandbox
from opensrcer.tool import Tool
from opensrcer.views import request_of
from opensrcer.workflow import demo, origins
from opensrcer.workflow.supplies import Supplies


class Run:
    def __init__(self, path: Path, supplies: Supplies) -> None:
        self.home = Home(path.parent.parent)
        self.settings = supplies.settings
        self.keys = supplies.keys
        self.token = self.keys.get(GITHUB_KEY, "")
        self.journal = Journal(path, self.keys.values())
        self.request = request_of(self.journal.all(Created)[0], self.journal.state)
        self._held = ExitStack()
        self._checkout: Checkout | None = None

    def note(self, text: str, *, warning: bool = False) -> None:
        self.journal.append(Note(text, warning))

    @cached_property
    def model(self) -> Model:
        return Model(self.journal, self.settings, self.keys)

    @cached_property
    def sandbox(self) -> Sandbox:
        sandbox = choose(self.settings, self.home, self.journal.state.id, allow_bare=self.request.demo)
        if sandbox.name == "none":
            self.note(
                "No sandbox is installed, so the demo runs without one. A real fix would be refused.", warning=True
            )
        return sandbox

    @cached_property
    def remote(self) -> address.RepoAddress | None:
        """Where on GitHub the repository lives, if it does."""
        if self.request.demo:
            return None
        base = self.journal.last(Base)
        if self.request.is_path:
            return local.remote(local_origin(Path(self.request.repo)).git_dir, self.settings.github_url)
        found = address.repo(base.page if base else self.request.repo, self.settings.github_url)
        return found if found.slug else None

    @cached_property
    def forge(self) -> Forge | None:
        """Work on a local path asks nothing of GitHub until it is to be published."""
        offline = self.request.is_path and not self.token
        return None if offline or not self.remote else GitHub(self.remote.slug, self.settings, self.token)

    @property
    def checkout(self) -> Checkout:
        """The logged base, with the logged change."""
        if self._checkout is None:
            base = self.journal.all(Base)[-1]
            checkout = self._check_out(origins.recorded(self.home, self.settings, self.request, base, self.token))
            if base.edits:
                checkout.include(base.edits)
            if self.patch:
                checkout.restore(self.patch)
            return checkout
        return self._checkout

    def start(self, branch: str = "", why: str = "") -> Checkout:
        """Make the base the newest commit of the branch that was asked for; or else of this one, or of HEAD."""
        branch, why = (self.request.base, "as asked") if self.request.base else (branch, why or "the repository's HEAD")
        url = self.forge.repository().clone_url if not self.request.is_path and self.forge else self.request.repo
        origin = origins.newest(self.home, self.settings, self.request, url, branch, self.token)
        return self.base_on(origin, url, why)

    def base_on(self, origin: Origin, url: str, why: str) -> Checkout:
        checkout = self._check_out(origin)
        if edits := origins.edits(Path(url), checkout) if self.request.kind == "chat" else b"":
            checkout.include(edits)
        page = self.remote.url if not self.request.is_path and self.remote else self.request.repo
        self.journal.append(Base(url, origin.branch, origin.commit, why, page, edits))
        return checkout

    def _check_out(self, origin: Origin) -> Checkout:
        state = self.journal.state
        self._checkout = Checkout(self.home.trees / f"{state.id}.{state.runs}", origin)
        return self._checkout

    def say_where_it_starts(self) -> None:
        if self.request.demo:
            self.note(demo.NOTICE, warning=True)
        elif self.request.is_path and origins.has_edits(Path(self.request.repo), self.checkout):
            self.note(f"This starts from the last commit. Edits in {self.request.repo} are left out.", warning=True)

        if self.request.kind == "fix" and (self.checkout.tree / ".gitmodules").exists():
            self.note("Submodules are not checked out, so tests that need one can't run.", warning=True)

    @property
    def patch(self) -> bytes:
        changed = self.journal.last(Changed)
        return changed.patch if changed else b""

    def patch_at(self, mark: Event) -> bytes:
        earlier = takewhile(lambda event: event is not mark, self.journal.events)
        return [b"", *(event.patch for event in earlier if isinstance(event, Changed))][-1]

    def record_change(self) -> None:
        known = self.checkout.too_large
        if self.checkout.stage():
            self.set_patch(self.checkout.diff())
        if new := [name for name in self.checkout.too_large if name not in known]:
            self.note(f"Left out of the change, as new and over 1 MB: {ascii(new[:10])[1:-1]}", warning=True)

    def set_patch(self, patch: bytes) -> None:
        if patch != self.patch:
            self.journal.append(Changed.of(patch))

    @cached_property
    def brief(self) -> brief.Brief:
        return brief.brief(self.checkout)

    def log_briefing(self, test_command: str) -> None:
        self.brief.test_command = test_command
        self.journal.append(Briefed(self.brief.languages, self.brief.stack, test_command, brief.questions(self.brief)))

    def tools(self, crucible: Crucible) -> list[Tool]:
        """They stay open for as long as the run lasts."""
        tools = working_tools(self.journal, self.checkout, crucible, self.settings, self.forge, self.history())
        return self._held.enter_context(tools)

    def history(self) -> Callable[[list[str]], None] | None:
        """A way to fetch the older objects that a shallow clone lacks."""
        if self.request.is_path or self.request.demo:
            return None
        url, token = self.journal.all(Base)[-1].repo, self.token if self.remote else ""
        return clones.history(self.checkout, url, token=token, max_mb=self.settings.max_repo_mb)

    def crucible(self, hints: list[str]) -> Crucible:
        journal, cache = self.journal, self.home.environments
        return Crucible(
            self.checkout,
            self.sandbox,
            self.settings,
            cache,
            deadline=journal.deadline,
            log=journal.append,
            hints=hints,
        )
