"""The model stand-in's Messages API."""

import msgspec

from tests.standins.model_core import NAME, SMALLEST_CACHED, Exchange, pieces, require, text_of

FIELDS = {"model", "messages", "max_tokens", "stream", "system", "tools", "tool_choice", "thinking", "output_config"}
FIELDS |= {"cache_control", "metadata", "stop_sequences", "service_tier", "temperature"}
BLOCKS = {
    "text": {"text", "citations"},
    "thinking": {"thinking", "signature"},
    "tool_use": {"id", "name", "input", "caller"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}
ERRORS = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
LOOKBACK = 20


class Messages(Exchange):
    TOO_LONG = "prompt is too long: {} tokens > {} maximum"
    BEFORE_THE_END = -4

    def read(self, body):
        request = self.request
        # A client that opts into betas may send more than we know.
        self.strict = "anthropic-beta" not in request.headers
        self.marks, self.ids = {}, set()
        self._check_options(body)
        request.max_tokens, request.system = body["max_tokens"], text_of(body.get("system"))
        for tool in body.get("tools", []):
            require(tool["input_schema"].get("type") == "object", "tools: input_schema.type must be 'object'")
            require(not {"anyOf", "oneOf", "allOf"} & set(tool["input_schema"]), "tools: no union at the top level")
            request.tools.append(tool["name"])
            self._add(tool)
        for block in _blocks(body.get("system", [])):
            self._check_block(block, "system")
            self._add(block)
        self.first_message = len(self.digests)
        self._read_messages(body["messages"])
        if "cache_control" in body:
            self.marks[len(self.digests) - 1] = body["cache_control"]
        require(len(self.marks) <= 4, "A maximum of 4 blocks with cache_control may be provided.")

    def _check_options(self, body):
        require("anthropic-version" in self.request.headers, "anthropic-version: header is required")
        require(not self.strict or set(body) <= FIELDS, f"{set(body) - FIELDS}: Extra inputs are not permitted")
        require(isinstance(body["max_tokens"], int) and 1 <= body["max_tokens"] <= 128_000, "max_tokens: out of range")
        self.thinking = body.get("thinking", {}).get("type", "disabled")
        effort = body.get("output_config", {}).get("effort")
        require(effort in (None, "low", "medium", "high", "xhigh", "max"), "output_config.effort: not a level")
        if body["model"].endswith("-4-5"):
            require(self.thinking != "adaptive", "adaptive thinking is not supported on this model")
            require(not effort, "This model does not support the effort parameter.")

    def _read_messages(self, messages):
        request, awaited = self.request, set()
        require(messages[0]["role"] == "user", "messages: the first message must use the user role")
        require(messages[-1]["role"] != "assistant", "The conversation must end with a user message.")
        for number, message in enumerate(messages):
            role, blocks = message["role"], _blocks(message["content"])
            require(role in ("user", "assistant") or not self.strict, f"messages.{number}: Unexpected role")
            if role == "system" and not blocks:  # A beta's way to set the effort of one turn.
                continue
            require(blocks, f"messages.{number}: all messages must have non-empty content")
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require(sorted(results) == sorted(awaited), f"messages.{number}: tool_use and tool_result ids don't match")
            require(all(b["type"] == "tool_result" for b in blocks[: len(results)]), "tool_result blocks come first")
            awaited = {block["id"] for block in blocks if block["type"] == "tool_use"}
            before = self.digests[-1] if self.digests else 0
            for block in blocks:
                self._check_block(block, role)
                self._add(block, self._signed(block, before) if block["type"] == "thinking" else None)
            request.turn += role == "assistant"

    def _check_block(self, block, role):
        kind = block["type"]
        require(not self.strict or set(block) <= BLOCKS[kind] | {"type", "cache_control"}, f"{kind}: Extra inputs")
        if kind == "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
            self.request.prompts += [block["text"]] * (role == "user")
        elif kind == "tool_use":
            require(role == "assistant" and isinstance(block["input"], dict), "tool_use.input: must be an object")
            require(NAME.fullmatch(block["id"]) and block["id"] not in self.ids, "tool_use ids must be unique")
            require(block["name"], "tool_use.name: must have at least 1 character")
            self.ids.add(block["id"])
        elif kind == "tool_result":
            require(block.get("content") or not block.get("is_error"), "content cannot be empty if is_error is true")
            self.request.results.append(text_of(block.get("content")))

    def _signed(self, block, before):
        """A signature binds the thinking to all that came before it, and says how many tokens it really was."""
        digest, _, tokens = block["signature"].partition(":")
        valid = digest == str(hash((before, block["thinking"]))) or not self.strict
        require(valid, "Invalid `signature` in `thinking` block")
        return int(tokens)

    def _add(self, block, tokens=None):
        if "cache_control" in block:
            self.marks[len(self.digests)] = block["cache_control"]
        self.add({name: value for name, value in block.items() if name != "cache_control"}, tokens)

    def cached(self):
        """Entries are written only at breakpoints, and sought up to 20 blocks before each."""
        self.before = self.digests[-1]
        options = repr([self.request.body.get(name) for name in ("thinking", "output_config", "tool_choice")])
        self.digests[self.first_message :] = [hash((d, options)) for d in self.digests[self.first_message :]]
        marks = [mark for mark in self.marks if self.totals[mark] >= SMALLEST_CACHED]
        near = {index for mark in marks for index in range(max(0, mark - LOOKBACK + 1), mark + 1)}
        read = max((self.totals[index] for index in near if self.is_cached(index)), default=0)
        for mark in marks:
            self.store(mark)
        return read, max((self.totals[mark] for mark in marks), default=0) - read

    def rates(self):
        input, read, write, output = super().rates()
        if any(mark.get("ttl") == "1h" for mark in self.marks.values()):
            write = 2 * input
        tier = 5 if self.request.model == "claude-haiku-5-5" and self.totals[-1] > 100_000 else 1
        return [rate * tier for rate in (input, read, write, output)]

    def _content(self):
        """Each block, and the deltas that it is streamed as."""
        say = self.say
        if say.thinking and self.thinking != "disabled":
            signature = f"{hash((self.before, say.thinking))}:{self.request.usage['output']}"
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(say.thinking)]
            deltas.append({"type": "signature_delta", "signature": signature})
            yield {"type": "thinking", "thinking": say.thinking, "signature": signature}, deltas
        if say.text:
            yield {"type": "text", "text": say.text}, [{"type": "text_delta", "text": p} for p in pieces(say.text)]
        for id, name, given in self.calls:
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces(given)]]
            yield {"type": "tool_use", "id": id, "name": name, "input": given}, deltas

    def _message(self, content, output):
        usage = self.request.usage
        counts = {"input_tokens": usage["input"], "output_tokens": output}
        counts |= {"cache_read_input_tokens": usage["cache_read"], "cache_creation_input_tokens": usage["cache_write"]}
        message = {"id": f"msg_{self.request.number}", "type": "message", "role": "assistant", "content": content}
        return message | {"model": self.request.model, "stop_reason": None, "stop_sequence": None, "usage": counts}

    def _end(self):
        stop = self.say.stop or ("max_tokens" if self.cut else "tool_use" if self.calls else "end_turn")
        details = {"type": "refusal", "category": "cyber", "explanation": "This may enable harm."}
        return {"stop_reason": stop, "stop_sequence": None, "stop_details": details if stop == "refusal" else None}

    def whole(self):
        content = [block for block, _ in self._content()]
        for block in content:
            if block["type"] == "tool_use":
                block["input"] = {} if self.cut else msgspec.json.decode(block["input"])
        return self._message(content, self.request.usage["output"]) | self._end()

    def events(self):
        yield self.event({"type": "message_start", "message": self._message([], 1)})
        yield self.event({"type": "ping"})
        for index, (block, deltas) in enumerate(self._content()):
            empty = {k: {} if k == "input" else "" for k in block if k in ("text", "thinking", "signature", "input")}
            yield self.event({"type": "content_block_start", "index": index, "content_block": block | empty})
            for delta in deltas:
                yield self.event({"type": "content_block_delta", "index": index, "delta": delta})
            yield self.event({"type": "content_block_stop", "index": index})
        usage = {"output_tokens": self.request.usage["output"]}
        yield self.event({"type": "message_delta", "delta": self._end(), "usage": usage})
        yield self.event({"type": "message_stop"})

    def event(self, value):
        return b"event: %s\ndata: %s\n\n" % (value["type"].encode(), msgspec.json.encode(value))

    def error(self, status, message):
        return {"type": "error", "error": {"type": ERRORS.get(status, "api") + "_error", "message": message}}

    def fault(self, fault):
        if fault.kind == "credit":
            return 400, self.error(400, "Your credit balance is too low to access the Anthropic API.")
        return fault.kind, self.error(fault.kind, ERRORS.get(fault.kind, "Internal server error"))


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
