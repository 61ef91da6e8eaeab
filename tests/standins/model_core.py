"""What the model stand-in's two dialects share: scripts, the record of a request, and the bill."""

import math
import re
from dataclasses import dataclass, field, replace

import msgspec

TOOL_PREAMBLE = 600
SMALLEST_CACHED = 1024
CACHE_SECONDS = 300
NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass
class Say:
    """One reply. Replies add up, so `call(...) + call(...)` is one turn with two calls."""

    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a name and its arguments. Arguments that are a string are sent as they are."""
    thinking: str = ""
    output_tokens: int = 0
    """Bills at least this much, as unseen thinking does. Beyond `max_tokens`, the reply is cut."""
    stop: str = ""
    delay: float = 0
    """Seconds before the first byte."""
    pace: float = 0
    """Seconds between events."""

    def __add__(self, other):
        return replace(self, text=self.text + other.text, calls=self.calls + other.calls)


def call(name, /, **arguments):
    return Say(calls=[(name, arguments)])


def endless(output_tokens=500):
    """A script that never finishes, and never repeats itself."""
    return lambda request: Say(calls=[("plan", {"text": f"Step {request.number}"})], output_tokens=output_tokens)


@dataclass
class Fault:
    """An HTTP status, "credit", or, in a stream that is billed: "refusal", "stream_error", "stream_invalid",
    "cut" (it ends early but cleanly), "dropped" (the connection closes) or "silent" (it hangs)."""

    kind: int | str
    retry_after: float | str | None = 0

    @property
    def status(self):
        return isinstance(self.kind, int) or self.kind == "credit"


@dataclass
class Request:
    number: int
    at: float
    """When it arrived, by `time.monotonic`; `done` is when its reply had been written."""
    headers: dict
    raw: bytes = field(repr=False)
    done: float = 0
    body: dict = field(default_factory=dict, repr=False)
    model: str = ""
    system: str = ""
    tools: list = field(default_factory=list)
    """Their names."""
    turn: int = 0
    """How many assistant turns it holds."""
    prompts: list = field(default_factory=list, repr=False)
    results: list = field(default_factory=list, repr=False)
    """The text of every tool result."""
    max_tokens: int = 0
    usage: dict = field(default_factory=dict)
    usd: float = 0
    rejection: str = ""

    @property
    def text(self):
        return "\n".join([self.system, *self.prompts, *self.results])


class Rejected(Exception):
    def __init__(self, message, status=400):
        self.message, self.status = message, status


def require(condition, message, status=400):
    if not condition:
        raise Rejected(message, status)


def pieces(text, size=24):
    return [text[start : start + size] for start in range(0, len(text), size)]


def as_json(arguments):
    return arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()


def text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


class Exchange:
    """One request and its reply. A dialect supplies `read`, `cached`, `events`, `whole`, `error` and `fault`."""

    def __init__(self, server, request):
        self.server, self.request = server, request
        self.digests, self.totals = [], []
        """For each block of the prompt: a digest of all up to its end, and the tokens so far."""

    def accept(self):
        request = self.request
        key = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
        require(self.server.key in (None, key), "invalid API key", 401)
        require(request.headers.get("content-type", "").startswith("application/json"), "content-type must be JSON")
        try:
            request.body = msgspec.json.decode(request.raw, type=dict)
            request.model = request.body["model"]
            require(request.model in self.server.prices, f"model: {request.model}", 404)
            require(request.body["messages"], "messages: at least one message is required")
            self.read(request.body)
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
            raise Rejected(f"The request body is not valid: {error!r}") from error
        require(len(set(request.tools)) == len(request.tools), "tools: Tool names must be unique.")
        require(all(map(NAME.fullmatch, request.tools)), "tools: a name does not match the pattern")
        require(self.totals[-1] <= self.server.window, self.TOO_LONG.format(self.totals[-1], self.server.window))

    def tokens(self, data):
        return math.ceil(len(data) / self.server.bytes_per_token)

    def add(self, block, tokens=None):
        data = msgspec.json.encode(block, order="sorted")
        start = self.totals[-1] if self.totals else TOOL_PREAMBLE * bool(self.request.body.get("tools"))
        self.digests.append(hash((self.digests[-1] if self.digests else self.request.model, data)))
        self.totals.append(start + (self.tokens(data) if tokens is None else tokens))

    def charge(self, say):
        """Bill the whole reply before any of it is sent: hanging up saves nothing."""
        request = self.request
        said = say.thinking + say.text + "".join(name + as_json(arguments) for name, arguments in say.calls)
        wanted = max(self.tokens(said.encode()), say.output_tokens, 1)
        self.cut = wanted > request.max_tokens
        self.calls = [
            (f"toolu_{request.number}_{n}", name, as_json(given)) for n, (name, given) in enumerate(say.calls)
        ]
        if self.cut:
            room = int(request.max_tokens * self.server.bytes_per_token)
            say = replace(say, text=say.text[:room], thinking=say.thinking[:room])
            self.calls = [(id, name, given[: min(room, len(given) // 2)]) for id, name, given in self.calls[:1]]
        self.say, output = say, min(wanted, request.max_tokens)
        with self.server.lock:
            read, written = self.cached()
        counts = (self.totals[-1] - read - written, read, written, output)
        request.usage = dict(zip(("input", "cache_read", "cache_write", "output"), counts, strict=True))
        request.usd = sum(count * rate for count, rate in zip(counts, self.rates(), strict=True)) / 1e6

    def rates(self):
        return self.server.prices[self.request.model]

    def is_cached(self, index):
        """A hit renews the entry."""
        hit = self.server.cache.get(self.digests[index], 0) > self.request.at
        if hit:
            self.store(index)
        return hit

    def store(self, index):
        if self.totals[index] >= SMALLEST_CACHED:
            self.server.cache[self.digests[index]] = self.request.at + CACHE_SECONDS
