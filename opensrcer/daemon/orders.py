"""Checking what a caller asks for, before anything is logged or spent."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from dispatches.events import Created
from dispatches.queue import Limits
from dispatches.supervisor import Ticket
from opensrcer import environment, layers
from opensrcer.agent import routing
from opensrcer.daemon.messages import Order, Supply
from opensrcer.errors import Refusal, UsageError
from opensrcer.events.work import Request
from opensrcer.forge import address
from opensrcer.forge.text import visible
from opensrcer.home import Home
from opensrcer.settings import Oidc, Options, Settings
from opensrcer.workflow import demo
from opensrcer.workflow.supplies import Supplies

_OPEN_TO_PEOPLE = ("budget", "model", "effort", "route", "timeout", "max_turns")
_LONGEST_TEXT = 200_000


class Caller:
    """The operator, whose `owner` is empty, or a person who has signed in and may use nothing of the machine's."""

    def __init__(self, home: Home, supply: Supply, owner: str, flags: dict[str, Any] | None = None) -> None:
        if owner and (closed := set(flags or ()) - set(_OPEN_TO_PEOPLE)):
            raise UsageError(f"Only the operator can set {min(closed)}.")
        self.owner = owner
        self.keys = {name: key for name, key in supply.keys.items() if key}
        if unfit := [name for name, key in self.keys.items() if not (key.isascii() and key.isprintable())]:
            raise UsageError(f"{unfit[0]} holds a character that no key has. Copy it again.")
        self.env = supply.env if supply.env and not owner else dict(os.environ)
        self.settings = layers.load(home, self.env, flags)

    def request(self, order: Order) -> Request:
        options = Options(**{name: getattr(self.settings, name) for name in Options.__struct_fields__})
        if order.demo:
            return demo.request(order.kind)
        text = visible(order.text).strip() if order.kind == "fix" else order.text.strip()
        if len(text) > _LONGEST_TEXT:
            raise UsageError(f"The text has {len(text):,} characters. Cut it to {_LONGEST_TEXT:,}.")
        repo, number, branch = self._place(order)
        if order.kind == "fix" and not (number or text):
            raise UsageError("Say what to fix: give an issue's address, or a repository and a text.")
        if order.kind == "chat" and not repo.startswith("/"):
            raise UsageError("A chat starts from a local checkout. Give its path.")
        return Request(
            kind=order.kind,
            repo=repo,
            issue=number,
            text=text,
            base=address.check_branch(order.base) or branch,
            publish=order.publish,
            local=order.local,
            options=options,
        )

    def _place(self, order: Order) -> tuple[str, int | None, str]:
        if order.issue and order.repo:
            raise UsageError("Give an issue or a repository, not both.")
        if order.issue:
            issue = address.issue(order.issue, self.settings.github_url)
            return issue.repo.url, issue.number, ""
        if order.repo.startswith(("/", "~")):
            if self.owner:
                raise UsageError("Only the operator can name a local path. Give a GitHub address.")
            path = Path(os.path.expanduser(order.repo))
            if not os.path.isdir(path):
                raise UsageError(f"{path} is not a folder. Give the path of a git checkout, or an address.")
            return str(path.resolve()), None, ""
        repo = address.repo(order.repo, self.settings.github_url)
        if self.owner and not repo.slug:
            raise UsageError(f"Give a repository on {self.settings.github_url}.")
        return repo.url, None, repo.branch

    def opening(self, request: Request) -> Created:
        options = request.options
        if not request.demo:
            self.check_budget(options.budget)
        name = request.repo.rpartition("/")[2] if request.is_path else "/".join(request.repo.split("/")[-2:])
        return Created(
            kind=request.kind,
            title=f"{name}#{request.issue}" if request.issue else request.text.partition("\n")[0][:120] or name,
            budget_usd=options.budget,
            timeout_s=layers.seconds(options.timeout),
            subject=f"{request.repo}/issues/{request.issue}".lower() if request.issue else "",
            owner=self.owner,
            lane=f"{self.owner} {options.model} {options.base_url}".strip(),
            urgent=request.kind != "fix" or request.demo,
            free=request.demo or (request.kind != "fix" and not request.text),
            request=msgspec.to_builtins(request),
        )

    def check_budget(self, usd: float) -> None:
        if usd > self.settings.daily_cap:
            raise UsageError(
                f"A budget of ${usd:.2f} is above the cap of ${self.settings.daily_cap:.2f} on any 24 hours. "
                "Lower it, or raise the cap with `opensrcer config daily_cap USD`."
            )

    def ticket(self, request: Request, *, thinks: bool = True, publishes: bool = False) -> Ticket:
        """A run's supplies: the dispatch's own options, this machine's settings, and only the keys that it needs."""
        options = structs.asdict(request.options) | {"prices": request.options.prices | self.settings.prices}
        settings: Settings = structs.replace(self.settings, **options, oidc=Oidc())
        if thinks:
            routing.check(request.options, self.keys)
        publishes |= request.publish
        if publishes and environment.GITHUB_KEY not in self.keys:
            raise Refusal("Publishing needs a GitHub token. Set GITHUB_TOKEN, or run `gh auth login`.")
        needed = routing.key_names(request.options)
        if publishes or not (request.is_path or request.demo):
            needed = needed | {environment.GITHUB_KEY}
        keys = {name: key for name, key in self.keys.items() if name in needed}
        supplies = Supplies(keys, environment.passed(self.env), settings)
        return Ticket(msgspec.json.encode(supplies), Limits(settings.max_runs, settings.daily_cap))
