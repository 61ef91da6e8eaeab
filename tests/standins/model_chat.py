"""The model stand-in's chat completions. A model's name brings its maker's quirks with it."""

import msgspec

from tests.standins.model_core import Exchange, pieces, require, text_of

FIELDS = {"model", "messages", "max_tokens", "max_completion_tokens", "stream", "stream_options", "tools"}
FIELDS |= {"tool_choice", "parallel_tool_calls", "reasoning_effort", "temperature"}
UNSUPPORTED = (
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
)
SIGNATURES = ("signed", "skip_thought_signature_validator")


class Chat(Exchange):
    TOO_LONG = "Your messages resulted in {} tokens. This model's maximum context length is {} tokens."
    BEFORE_THE_END = -4

    def read(self, body):
        request = self.request
        self.gemini = request.model.startswith("gemini-")
        self.openrouter = "/" in request.model
        require(
            set(body) <= FIELDS | ({"provider", "cache_control"} if self.openrouter else set()),
            f"Unrecognized request argument supplied: {set(body) - FIELDS}",
        )
        require(body.get("stream") or "stream_options" not in body, "stream_options is only allowed with stream")
        require(body.get("tools") != [], "Invalid 'tools': empty array.")
        efforts = (None,) if request.model == "local" else (None, "minimal", "low", "medium", "high")
        require(body.get("reasoning_effort") in efforts, "Unsupported value: 'reasoning_effort'")
        if "gpt-5" in request.model:
            require("max_tokens" not in body, UNSUPPORTED)
        request.max_tokens = body.get("max_completion_tokens" if "gpt-5" in request.model else "max_tokens", 128_000)
        for tool in body.get("tools", []):
            require(tool["type"] == "function" and tool["function"]["parameters"]["type"] == "object", "Invalid tool")
            request.tools.append(tool["function"]["name"])
            self.add(tool)
        awaited = set()
        for message in body["messages"]:
            awaited = self._read_message(message, awaited)
            self.add(message)
        require(not awaited, "An assistant message with 'tool_calls' must be followed by tool messages.")

    def _read_message(self, message, awaited):
        request, role, text = self.request, message["role"], text_of(message.get("content"))
        if role == "tool":
            require(message["tool_call_id"] in awaited, "A 'tool' message must answer a message with 'tool_calls'.")
            request.results.append(text)
            return awaited - {message["tool_call_id"]}
        require(not awaited, "An assistant message with 'tool_calls' must be followed by tool messages.")
        require(role in ("system", "developer", "user", "assistant"), f"Invalid role {role}")
        calls = message.get("tool_calls", [])
        require(text or calls, "Invalid value for 'content': expected a string.")
        require(message.get("tool_calls") != [], "Invalid 'tool_calls': empty array.")
        for call in calls:
            require(call["id"] and call["function"]["name"], "Invalid 'tool_calls': empty id or name.")
            msgspec.json.decode(call["function"]["arguments"], type=dict)
        if calls and self.gemini:
            signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
            require(signature in SIGNATURES, "Function call is missing a thought_signature.")
        request.system += text * (role in ("system", "developer"))
        request.prompts += [text] * (role == "user")
        request.turn += role == "assistant"
        return {call["id"] for call in calls}

    def cached(self):
        """Every prefix is cached, at no charge, and read in steps of 128 tokens."""
        indexes = range(len(self.digests))
        read = max((self.totals[index] for index in indexes if self.is_cached(index)), default=0)
        for index in indexes:
            self.store(index)
        return read // 128 * 128, 0

    def rates(self):
        """OpenRouter picks a host at three times the listed price, unless the request rules that out."""
        listed, cap = super().rates(), self.request.body.get("provider", {}).get("max_price", {})
        dear = self.openrouter and cap.get("completion", float("inf")) >= 3 * listed[3]
        return [rate * 3 for rate in listed] if dear else listed

    def _usage(self):
        usage, prompt = self.request.usage, self.totals[-1]
        shown = 1 if self.gemini else usage["output"]
        counts = {"prompt_tokens": prompt, "completion_tokens": shown, "total_tokens": prompt + usage["output"]}
        counts |= {"cost": self.request.usd} if self.openrouter else {}
        return counts | {"prompt_tokens_details": {"cached_tokens": usage["cache_read"]}}

    def _finish(self):
        if self.say.stop == "refusal":
            return "content_filter"
        return "length" if self.cut else "tool_calls" if self.calls and not self.gemini else "stop"

    def _tool_calls(self):
        calls = [{"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in self.calls]
        if calls and self.gemini:
            calls = [call | {"id": ""} for call in calls]
            calls[0]["extra_content"] = {"google": {"thought_signature": "signed"}}
        return calls

    def _envelope(self, kind, choices):
        head = {"id": f"chatcmpl-{self.request.number}", "object": kind, "created": 0, "model": self.request.model}
        return head | {"choices": [{"index": 0, "finish_reason": None} | choice for choice in choices]}

    def whole(self):
        message = {"role": "assistant", "content": self.say.text or None, "tool_calls": self._tool_calls() or None}
        choice = {"message": message, "finish_reason": self._finish()}
        return self._envelope("chat.completion", [choice]) | {"usage": self._usage()}

    def _deltas(self):
        yield {"role": "assistant", "content": ""}
        yield from ({"reasoning_content": piece} for piece in pieces(self.say.thinking))
        yield from ({"content": piece} for piece in pieces(self.say.text))
        for index, call in enumerate(self._tool_calls()):
            if self.gemini:
                yield {"tool_calls": [call]}
                continue
            yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
            for piece in pieces(call["function"]["arguments"]):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def events(self):
        kind = "chat.completion.chunk"
        yield from (self.event(self._envelope(kind, [{"delta": delta}])) for delta in self._deltas())
        yield self.event(self._envelope(kind, [{"delta": {}, "finish_reason": self._finish()}]))
        if self.request.body.get("stream_options", {}).get("include_usage"):
            yield self.event(self._envelope(kind, []) | {"usage": self._usage()})
        yield b"data: [DONE]\n\n"

    def event(self, value):
        return b"data: %s\n\n" % msgspec.json.encode(value)

    def error(self, status, message, code=None):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": code or kind, "param": None, "code": code}}

    def fault(self, fault):
        if fault.kind == "credit":
            return 429, self.error(429, "You exceeded your current quota.", "insufficient_quota")
        return fault.kind, self.error(
            fault.kind, "Rate limit reached" if fault.kind == 429 else "The server had an error"
        )
