"""Any API that is compatible with OpenAI's chat completions: OpenAI, Gemini, OpenRouter, Ollama, llama.cpp."""

import os
import re
from typing import Any

import msgspec

from dispatches.events import Tokens
from opensrcer.agent.providers import transport
from opensrcer.agent.providers.protocol import NO_TEXT, Failure, OnText, Request, ToolSpec, Usage, tool_call
from opensrcer.agent.routing import BUILT_IN, Route
from opensrcer.events.conversation import Reply, ToolCall, ToolResult

Json = dict[str, Any]
# Gemini rejects a call that lacks its signature. This value is its documented stand-in, for another model's calls.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class ChatApi:
    def __init__(self, route: Route, key: str, idle_s: float) -> None:
        self._route = route
        self._effort = True
        # OpenAI's reasoning models reject the old name. Some servers ignore the new one, and would have no limit.
        self._limit = "max_completion_tokens" if re.match(r"gpt-[5-9]|o\d", route.model) else "max_tokens"
        self._url = route.url + ("/v1" if route.url.count("/") == 2 else "") + "/chat/completions"
        self._client = transport.client(route.url, idle_s)
        self._client.headers.update({"content-type": "application/json", "user-agent": "opensrcer"})
        if key:
            self._client.headers["authorization"] = f"Bearer {key}"

    def send(self, request: Request, max_tokens: int, usage: Usage, on_text: OnText) -> Reply:
        body = msgspec.json.encode(self._body(request, max_tokens))
        reader = _Reader(usage, on_text)
        with transport.attempt(usage), self._client.stream("POST", self._url, content=body) as response:
            if not response.is_success:
                raise self._adjusted(transport.rejection(response, usage))
            for chunk in transport.events(response):
                reader.feed(chunk)
            return reader.reply({message.id for message in request.messages if isinstance(message, ToolResult)})

    def _adjusted(self, failure: Failure) -> Failure:
        if failure.kind != "invalid":
            return failure
        if self._limit == "max_tokens" and "max_completion_tokens" in str(failure):
            self._limit = "max_completion_tokens"
        elif self._effort and re.search("reasoning.effort|thinking", str(failure), re.I):
            self._effort = False
        else:
            return failure
        return Failure("adjusted", str(failure))

    def _body(self, request: Request, max_tokens: int) -> Json:
        body: Json = {"model": self._route.model, self._limit: max_tokens, "messages": self._messages(request)}
        if request.tools:
            body["tools"] = [_function(tool) for tool in request.tools]
        if self._route.provider == "openrouter" or self._route.url == BUILT_IN["openrouter"][0]:
            # It picks among hosts whose prices differ, and must pick none that is dearer than we reserved for.
            body["provider"] = {"max_price": dict(zip(("prompt", "completion"), request.rates, strict=True))}
            if request.tools and self._route.model.startswith("anthropic/"):
                body["cache_control"] = {"type": "ephemeral"}
        if self._effort and request.effort:
            body["reasoning_effort"] = "high" if request.effort == "max" else request.effort
        return body | {"stream": True, "stream_options": {"include_usage": True}}

    def _messages(self, request: Request) -> list[Json]:
        turns: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
        for message in request.messages:
            if isinstance(message, Reply):
                turns.append(self._said(message))
            elif isinstance(message, ToolResult):
                turns.append({"role": "tool", "tool_call_id": message.id, "content": message.text})
            elif turns and turns[-1]["role"] == "user":
                turns[-1]["content"] += "\n\n" + message.text
            else:
                turns.append({"role": "user", "content": message.text or NO_TEXT})
        return turns

    def _said(self, reply: Reply) -> Json:
        native = reply.native if reply.native and reply.model == self._route.name else {}
        turn: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else NO_TEXT)}
        if reply.calls:
            extras = native.get("calls") or [_UNSIGNED if self._route.provider == "gemini" else {}] * len(reply.calls)
            turn["tool_calls"] = [_call(call) | extra for call, extra in zip(reply.calls, extras, strict=True)]
        return turn | dict(native.get("message", {}))


def _function(tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


def _call(call: ToolCall) -> Json:
    given = msgspec.json.encode(call.arguments).decode() if isinstance(call.arguments, dict) else "{}"
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": given}}


class _Reader:
    def __init__(self, usage: Usage, on_text: OnText) -> None:
        self._usage = usage
        self._on_text = on_text
        self._reply = Reply("")
        self._calls: list[Json] = []
        self._kept: Json = {}
        self._refusal = ""
        self._finish = ""

    def feed(self, chunk: Json) -> None:
        for choice in chunk.get("choices") or []:
            self._extend(choice.get("delta") or {})
            self._finish = choice.get("finish_reason") or self._finish
        if self._finish and (counts := chunk.get("usage")):
            self._usage.tokens, self._usage.final = _tokens(counts), True
            if isinstance(cost := counts.get("cost"), float):
                self._usage.usd = cost

    def _extend(self, delta: Json) -> None:
        if text := delta.get("content"):
            self._reply.text += text
            self._on_text("text", text)
        if thinking := delta.get("reasoning_content") or delta.get("reasoning"):
            self._reply.thinking += thinking
            self._on_text("thinking", thinking)
        self._refusal += delta.get("refusal") or ""
        for name in ("reasoning_content", "reasoning_details", "extra_content"):
            if value := delta.get(name):
                joins = name in self._kept and not isinstance(value, dict)
                self._kept[name] = self._kept[name] + value if joins else value
        for part in delta.get("tool_calls") or []:
            self._extend_call(part)

    def _extend_call(self, part: Json) -> None:
        """Gemini sends each call whole, with no index or always the same one, so a name opens a new call too."""
        function = part.get("function") or {}
        call = next((call for call in reversed(self._calls) if call["index"] == part.get("index")), None)
        if call is None or (function.get("name") and (not part.get("id") or part["id"] != call["id"])):
            call = {"index": part.get("index"), "id": part.get("id"), "name": "", "arguments": "", "extra": {}}
            self._calls.append(call)
        call["name"] = function.get("name") or call["name"]
        call["arguments"] += function.get("arguments") or ""
        call["extra"] |= {k: v for k, v in part.items() if v and k not in ("index", "id", "type", "function")}

    def reply(self, used_ids: set[str]) -> Reply:
        if self._finish in ("", "error"):
            raise Failure("broken", "the stream ended early")
        if self._refusal or self._finish.startswith("content_filter"):
            raise Failure("refused", self._refusal or "the provider's content filter stopped the reply")
        reply = self._reply
        reply.cut = self._finish == "length"
        if reply.cut:
            return reply
        for call in self._calls:
            fits = re.fullmatch(r"[\w-]+", call["id"] or "", re.A) and call["id"] not in used_ids
            id = call["id"] if fits else f"call_{os.urandom(6).hex()}"
            used_ids.add(id)
            reply.calls.append(tool_call(id, call["name"], call["arguments"]))
        extras = [call["extra"] for call in self._calls]
        if self._kept or any(extras):
            reply.native = {"message": self._kept, "calls": extras}
        return reply


def _tokens(counts: Json) -> Tokens:
    details = counts.get("prompt_tokens_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    # Gemini bills thinking as output, but counts it only in the total.
    output = max(counts.get("completion_tokens") or 0, (counts.get("total_tokens") or 0) - counts["prompt_tokens"])
    return Tokens(max(0, counts["prompt_tokens"] - read - written), read, written, output)
