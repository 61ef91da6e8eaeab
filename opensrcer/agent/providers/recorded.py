"""Plays the replies that ship with the demo, as an ordinary provider that costs nothing."""

from importlib.resources import files
from typing import Any

import msgspec

from opensrcer.agent.providers.protocol import Failure, OnText, Request, Usage
from opensrcer.agent.routing import Route
from opensrcer.events.conversation import Reply, ToolCall


class _Call(msgspec.Struct):
    name: str
    arguments: dict[str, Any] = {}


class _Turn(msgspec.Struct):
    thinking: str = ""
    text: str = ""
    calls: list[_Call] = []


class Recorded:
    def __init__(self, route: Route, key: str, idle_s: float) -> None:
        # In `tour:PATH`, the path takes the place of the recording's `$FILE`.
        self._name, _, path = route.model.partition(":")
        self._file = msgspec.json.encode(path)[1:-1]

    def send(self, request: Request, max_tokens: int, usage: Usage, on_text: OnText) -> Reply:
        usage.waive()
        name = f"{self._name}.json" if request.tools else f"{self._name}.{request.purpose}.json"
        index = sum(isinstance(message, Reply) for message in request.messages)
        try:
            recording = (files("opensrcer") / "demo" / name).read_bytes().replace(b"$FILE", self._file)
            turn = msgspec.json.decode(recording, type=list[_Turn])[index]
        except (FileNotFoundError, IndexError) as error:
            raise Failure("invalid", f"the recording {name} has no reply number {index + 1}") from error
        on_text("thinking", turn.thinking)
        on_text("text", turn.text)
        calls = [ToolCall(f"call_{index}_{n}", call.name, call.arguments) for n, call in enumerate(turn.calls)]
        return Reply(turn.text, calls, turn.thinking)
