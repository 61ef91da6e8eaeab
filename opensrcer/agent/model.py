"""The only way to a model. Every attempt passes the meter: retries, reviews, summaries and fallbacks too."""

import random
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import entry_points
from urllib.parse import urlsplit

from dispatches.events import Tokens, now
from dispatches.journal import Journal, maskable
from dispatches.meter import Meter
from opensrcer import connections
from opensrcer.agent import routing
from opensrcer.agent.prices import Tariff, whole_input
from opensrcer.agent.providers.chat_api import ChatApi
from opensrcer.agent.providers.messages_api import MessagesApi
from opensrcer.agent.providers.protocol import Failure, Provider, Request
from opensrcer.agent.providers.recorded import Recorded
from opensrcer.agent.reservation import USEFUL_OUTPUT, input_bound, reserved
from opensrcer.agent.routing import Job, Route
from opensrcer.agent.streaming import Streamer
from opensrcer.errors import Outage, Refusal
from opensrcer.events.conversation import Prompt, Reply
from opensrcer.events.work import Note
from opensrcer.settings import Options

Factory = Callable[[Route, str, float], Provider]
ATTEMPTS = {"busy": 8, "unreachable": 4, "broken": 4, "adjusted": 4}
FIRST_WAIT_S = 0.5


class Overflow(Refusal):
    """The request is larger than the model's window."""


class Rejected(Refusal):
    """The provider won't take the request as it is."""


def preload() -> None:
    """Do before a fork what would otherwise delay each worker's first call. No connection is made."""
    options = Options(base_url="https://127.0.0.1")
    route = routing.routes(options, "main")[0]
    Tariff(route, options).rates(0)
    with suppress(Refusal):
        MessagesApi(route, "", 1)


class Model:
    def __init__(self, journal: Journal, settings: Options, keys: Mapping[str, str], job: Job = "main") -> None:
        self._journal = journal
        self._settings = settings
        self._secrets = maskable(keys.values())
        self._links = [_Link(journal, settings, route, keys) for route in routing.routes(settings, job)]

    @property
    def route(self) -> Route:
        return self._links[0].route

    @property
    def name(self) -> str:
        return self.route.name

    @property
    def window(self) -> int:
        return self._links[0].tariff.window

    @property
    def max_tokens(self) -> int:
        return min(self._settings.max_tokens, max(USEFUL_OUTPUT, self.window // 4))

    def masked(self, text: str) -> str:
        """Text as a model may see it: well formed, and without our keys, even if a file or an issue holds one."""
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text.encode(errors="replace").decode()

    def ask(self, system: str, prompt: str, purpose: str, max_tokens: int | None = None) -> str:
        """One call with no tools."""
        request = Request(self.masked(system), [Prompt(self.masked(prompt))], purpose, effort=self._settings.effort)
        return self.complete(request, max_tokens, logged=False).text

    def complete(self, request: Request, max_tokens: int | None = None, *, logged: bool = True) -> Reply:
        """One reply. If `logged`, it streams to the log, and is a turn of the conversation there."""
        failures: Counter[str] = Counter()
        while True:
            try:
                return self._links[0].send(request, max_tokens or self.max_tokens, logged)
            except Failure as failure:
                failures[failure.kind] += 1
                self._recover(failure, failures[failure.kind])

    def _recover(self, failure: Failure, attempt: int) -> None:
        """Return when another attempt is worth making."""
        detail = self.masked(str(failure))
        if failure.kind == "adjusted" and attempt <= ATTEMPTS["adjusted"]:
            return
        if failure.kind == "refused" and len(self._links) > 1:
            refuser = self._links.pop(0).route.name
            self._journal.append(Note(f"{refuser} refused ({detail}), so {self.name} takes over.", warning=True))
            return
        wait = failure.retry_after
        if wait is None:
            wait = FIRST_WAIT_S * 2 ** (attempt - 1) * random.uniform(0.75, 1)
        if attempt >= ATTEMPTS.get(failure.kind, 0) or time.monotonic() + wait > self._journal.deadline:
            raise self._links[0].explained(failure, detail) from failure
        self._journal.append(Note(f"{self.name} failed ({detail}). Trying again in {wait:.1f} s.", warning=True))
        time.sleep(wait)


class _Link:
    """One model at one address."""

    def __init__(self, journal: Journal, settings: Options, route: Route, keys: Mapping[str, str]) -> None:
        self.route = route
        self.tariff = Tariff(route, settings)
        self._journal = journal
        self._settings = settings
        self._key = routing.key_for(route, keys)
        self._host = urlsplit(route.url).netloc or route.provider

    @cached_property
    def _provider(self) -> Provider:
        if self.route.provider != "recorded":
            payer = f"{self.route.key_name} pays" if self._key else "no key is sent"
            self._journal.append(Note(f"Calling {self.route.name} at {self._host}: {payer}."))
        return _factory(self.route.provider)(self.route, self._key, self._settings.idle_timeout)

    def send(self, request: Request, max_tokens: int, logged: bool) -> Reply:
        name, provider, meter = self.route.name, self._provider, Meter(self._journal)
        bound = input_bound(request, name)
        rates = self.tariff.rates(bound)
        request = replace(request, rates=(rates.input, rates.output))
        with reserved(meter, self.tariff, bound, max_tokens, model=name, purpose=request.purpose) as ticket:
            with Streamer(self._journal) as streamer:
                on_text = streamer.add if logged else lambda channel, text: None
                reply = provider.send(request, ticket.max_tokens, ticket.usage, on_text)
            tokens = ticket.usage.tokens or Tokens(output=ticket.max_tokens)
            reply.call, reply.model, reply.prefix, reply.at = ticket.call, name, request.prefix(name), now()
            reply.input_tokens, reply.output_tokens = whole_input(tokens), tokens.output
            if logged:
                # Before the settlement, so that no crash can leave a reply paid for and lost.
                self._journal.append(reply)
        return reply

    def explained(self, failure: Failure, detail: str) -> Refusal:
        name, host, key = self.route.name, self._host, self.route.key_name
        match failure.kind:
            case "credit":
                return Outage(f"The account behind {key} has no credit left ({detail}). Add some, then resume.")
            case "key":
                return Refusal(f"{host} refused {key or 'a call with no key'} ({detail}). Export a valid key.")
            case "refused":
                return Refusal(f"{name} refused to go on ({detail}). Set fallback_model, or try another --model.")
            case "overflow":
                return Overflow(f"The request is too long for {name} ({detail}). Use a model with a larger window.")
            case "invalid":
                return Rejected(f"{host} rejected the call to {name} ({detail}). Check --model and --base-url.")
        return Outage(f"{host} is not answering ({detail}). {connections.advice(detail)}, then resume.")


def _factory(provider: str) -> Factory:
    if provider in routing.BUILT_IN:
        special: dict[str, Factory] = {"anthropic": MessagesApi, "recorded": Recorded}
        return special.get(provider, ChatApi)
    factory: Factory = entry_points(group=routing.ENTRY_POINTS)[provider].load()
    return factory
