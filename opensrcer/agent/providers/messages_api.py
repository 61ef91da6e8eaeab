"""Anthropic's Messages API.

The SDK authenticates and sends. The body is encoded here and the stream is read here, because the SDK's typed layer
walks the whole history for every request, and builds a model for every event.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import anthropic
import httpx2
import msgspec

from dispatches.events import Tokens
from opensrcer.agent.providers import transport
from opensrcer.agent.providers.protocol import NO_TEXT, Failure, Message, OnText, Relayed, Request, Usage, tool_call
from opensrcer.agent.routing import Route
from opensrcer.events.conversation import Prompt, Reply, ToolCall, ToolResult

Json = dict[str, Any]
LEAST_THINKING = 1024
_CACHED = {"cache_control": {"type": "ephemeral"}}
_COUNTS = {
    "input_tokens": "input",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "output_tokens": "output",
}


class MessagesApi:
    def __init__(self, route: Route, key: str, idle_s: float) -> None:
        self._route = route
        self._options = {"thinking", "effort"}
        http = transport.client(route.url, idle_s)
        self._client = anthropic.Anthropic(
            api_key=key or "none",
            base_url=route.url.removesuffix("/v1"),
            http_client=http,
            timeout=http.timeout,
            max_retries=0,
            open_telemetry=False,
        )

    def send(self, request: Request, max_tokens: int, usage: Usage, on_text: OnText) -> Reply:
        reader = Reader(usage, on_text)
        with transport.attempt(usage):
            if request.relayed and request.relayed.body["model"] == self._route.model:
                return self._relay(request.relayed, max_tokens, usage, reader)
            try:
                for event in self._events(self._body(request, max_tokens), {}, usage):
                    reader.feed(event)
            except Failure as failure:
                raise self._adjusted(failure) from None
            return reader.reply()

    def _relay(self, relayed: Relayed, max_tokens: int, usage: Usage, reader: "Reader") -> Reply:
        relayed.events.clear()
        body: Json = relayed.body | {"max_tokens": max_tokens, "stream": True}
        # Older models take a thinking budget, which must be less than the output that the money allows.
        if body.get("thinking", {}).get("budget_tokens", 0) >= max_tokens:
            roomy = max_tokens > LEAST_THINKING
            body["thinking"] = body["thinking"] | {"budget_tokens": max_tokens - 1} if roomy else {"type": "disabled"}
        for event in self._events(body, {"anthropic-beta": relayed.betas} if relayed.betas else {}, usage):
            relayed.events.append(event)
            reader.feed(event)
        reply = reader.reply()
        for call in reply.calls:
            call.name = call.name.removeprefix(relayed.tool_prefix)
        return reply

    def _events(self, body: Json, headers: dict[str, str], usage: Usage) -> Iterator[Json]:
        try:
            stream = self._client.post(
                "/v1/messages",
                cast_to=object,
                content=msgspec.json.encode(body),
                options={"headers": headers},
                stream=True,
                stream_cls=anthropic.Stream[object],
            )
            yield from transport.events(stream.response)
        except anthropic.APIConnectionError as error:
            cause = error.__cause__
            raise cause if isinstance(cause, httpx2.RequestError) else Failure("broken", str(error)) from None
        except anthropic.APIStatusError as error:
            raise transport.rejection(error.response, usage) from error

    def _adjusted(self, failure: Failure) -> Failure:
        """Models differ in what they accept, and a rejection is free, so we ask rather than keep a table."""
        rejected = {option for option in self._options if failure.kind == "invalid" and option in str(failure)}
        self._options -= rejected
        return Failure("adjusted", str(failure)) if rejected else failure

    def _body(self, request: Request, max_tokens: int) -> Json:
        body: Json = {"model": self._route.model, "max_tokens": max_tokens, "stream": True}
        # A call with no tools has no sequel, so writing it to the cache would only cost more.
        cached = _CACHED if request.tools else {}
        if request.system:
            body["system"] = [_text(request.system) | cached]
        if request.tools:
            body["tools"] = request.tools
        if "thinking" in self._options:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
        if "effort" in self._options and request.effort:
            body["output_config"] = {"effort": request.effort}
        messages = turns(request.messages, self._intact_from(request))
        if len(messages) > 2:
            # The cache looks back 20 blocks, and one turn of parallel calls can add more.
            messages[-3]["content"][-1] |= cached
        return body | cached | {"messages": messages}

    def _intact_from(self, request: Request) -> int:
        """A thinking block is signed together with all that came before it, and is rejected if any of that changed."""
        prefix = request.prefix(self._route.name) if "thinking" in self._options else None
        stale = (n + 1 for n, m in enumerate(request.messages) if isinstance(m, Reply) and m.prefix != prefix)
        return max(request.edited, max(stale, default=0))


def turns(messages: Sequence[Message], intact: int) -> list[Json]:
    """The history as the API takes it. Replies before the index `intact` lose their thinking."""
    made: list[Json] = []
    for index, message in enumerate(messages):
        if isinstance(message, Reply):
            made.append({"role": "assistant", "content": (index >= intact and message.native) or _said(message)})
        elif made and made[-1]["role"] == "user":
            made[-1]["content"].append(_told(message))
        else:
            made.append({"role": "user", "content": [_told(message)]})
    return made


def _text(text: str) -> Json:
    return {"type": "text", "text": text if text.strip() else NO_TEXT}


def _told(message: Prompt | ToolResult) -> Json:
    if isinstance(message, Prompt):
        return _text(message.text)
    return {"type": "tool_result", "tool_use_id": message.id, "content": message.text, "is_error": message.error}


def _said(reply: Reply) -> list[Json]:
    calls = [_use(call) for call in reply.calls]
    return [_text(reply.text), *calls] if reply.text.strip() or not calls else calls


def _use(call: ToolCall) -> Json:
    given = call.arguments if isinstance(call.arguments, dict) else {}
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": given}


class Reader:
    """Folds the events of one stream into its usage and its reply."""

    def __init__(self, usage: Usage, on_text: OnText) -> None:
        self._usage = usage
        self._on_text = on_text
        self._blocks: dict[int, Json] = {}
        self._end: Json = {}

    def feed(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._count(event["message"]["usage"])
            case "content_block_start":
                self._blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                self._extend(self._blocks[event["index"]], event["delta"])
            case "message_delta":
                self._count(event["usage"])
                self._end = event["delta"]
                self._usage.final = bool(self._end.get("stop_reason"))

    def _count(self, counts: Json) -> None:
        known = {ours: counts[theirs] for theirs, ours in _COUNTS.items() if counts.get(theirs) is not None}
        self._usage.tokens = msgspec.structs.replace(self._usage.tokens or Tokens(), **known)

    def _extend(self, block: Json, delta: Json) -> None:
        for name in ("text", "thinking", "signature", "partial_json"):
            if name in delta:
                block[name] = block.get(name, "") + delta[name]
                if name == "text" or name == "thinking":
                    self._on_text(name, delta[name])

    def reply(self) -> Reply:
        stop = self._end.get("stop_reason")
        if stop is None:
            raise Failure("broken", "the stream ended early")
        if stop == "refusal":
            raise Failure("refused", (self._end.get("stop_details") or {}).get("explanation") or "no reason was given")
        if stop == "model_context_window_exceeded":
            raise Failure("overflow", "the reply filled the context window")
        blocks = self._blocks.values()
        reply = Reply("".join(block.get("text", "") for block in blocks))
        reply.thinking = "".join(block.get("thinking", "") for block in blocks)
        reply.cut = stop != "tool_use" and (stop == "max_tokens" or any(b["type"] == "tool_use" for b in blocks))
        if not reply.cut:
            self._complete(reply)
        return reply

    def _complete(self, reply: Reply) -> None:
        content = []
        for block in self._blocks.values():
            if block["type"] == "tool_use":
                given = block.get("partial_json") or msgspec.json.encode(block.get("input", {})).decode()
                reply.calls.append(tool_call(block["id"], block["name"], given))
                content.append(_use(reply.calls[-1]))
            elif block["type"] != "text" or block["text"].strip():
                content.append(block)
        if (reply.calls or reply.text.strip()) and any(block["type"].endswith("thinking") for block in content):
            reply.native = content
