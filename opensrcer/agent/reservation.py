"""The worst case of one call: bounded and put on disk before it, and settled after it, however it ends."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from dispatches.events import Tokens
from dispatches.meter import Meter, OverBudget
from opensrcer.agent.prices import Tariff
from opensrcer.agent.providers.protocol import Message, Request, Usage
from opensrcer.events.conversation import Reply

USEFUL_OUTPUT = 1024
PREAMBLE = 1200
"""Tokens that a provider adds unseen to a request with tools, to explain their use."""
FRAME = 100
"""Tokens that it adds around each message and each tool call."""
TOOL_FRAME = 40


@dataclass(frozen=True)
class Ticket:
    call: str
    max_tokens: int
    usage: Usage


@contextmanager
def reserved(
    meter: Meter, tariff: Tariff, input_tokens: int, max_tokens: int, *, model: str, purpose: str
) -> Iterator[Ticket]:
    """Pay for a call of at most `input_tokens`. The caller keeps to the ticket's `max_tokens`, and fills its usage."""
    rates = tariff.rates(input_tokens)
    input_usd = input_tokens * max(rates.input, rates.cache_read, rates.cache_write) / 1e6
    least = min(max_tokens, USEFUL_OUTPUT)
    if rates.output:
        max_tokens = min(max_tokens, math.floor((meter.room_usd - input_usd) * 1e6 / rates.output))
    if max_tokens < least:
        needed = input_usd + least * rates.output / 1e6
        raise OverBudget(f"the next call could cost ${needed:.4f}, and ${meter.room_usd:.4f} is left")
    worst = input_usd + max_tokens * rates.output / 1e6
    ticket = Ticket(meter.reserve(worst, model, purpose), max_tokens, Usage())
    try:
        yield ticket
    finally:
        _settle(meter, tariff, ticket, worst)


def _settle(meter: Meter, tariff: Tariff, ticket: Ticket, worst: float) -> None:
    tokens = ticket.usage.tokens
    if tokens is not None and ticket.usage.final:
        meter.settle(ticket.call, max(tariff.cost(tokens), ticket.usage.usd), tokens)
    elif tokens is None or tokens == Tokens(output=tokens.output):
        meter.settle(ticket.call, worst, estimate=True)
    else:
        tokens = msgspec.structs.replace(tokens, output=ticket.max_tokens)
        meter.settle(ticket.call, tariff.cost(tokens), tokens, estimate=True)


def input_bound(request: Request, model: str) -> int:
    """The tokens last reported, and one for each byte added since. No tokenizer makes more of a byte."""
    counted, added = unmeasured(request, model)
    return counted + added + (request.relayed.added if request.relayed else 0)


def unmeasured(request: Request, model: str) -> tuple[int, int]:
    """The tokens that the provider has counted, and the bytes that it has not seen."""
    prefix, messages = request.prefix(model), request.messages
    for index in reversed(range(len(messages))):
        if isinstance(last := messages[index], Reply) and last.input_tokens:
            if last.prefix == prefix:
                return last.input_tokens, size(messages[index:])
            break
    preamble = PREAMBLE + TOOL_FRAME * len(request.tools) if request.tools else FRAME
    return 0, preamble + _bytes([request.system, request.tools]) + size(messages)


def size(messages: Sequence[Message]) -> int:
    return sum(FRAME + (_reply_size(m) if isinstance(m, Reply) else _bytes(m.text)) for m in messages)


def _reply_size(reply: Reply) -> int:
    said = _bytes(reply.text) + _bytes(msgspec.json.encode(reply.calls).decode()) + FRAME * len(reply.calls)
    # Thinking goes back in full, though we were shown only its summary.
    return said + (max(reply.output_tokens, _bytes(reply.thinking)) if reply.native else 0)


def _bytes(value: object) -> int:
    """As sent, since some chat templates hand the model JSON's escapes too."""
    return len(msgspec.json.encode(value))
