"""Claude Code composes each request. The meter, the tools, the approvals and the record stay ours.

A reply is handed over only once its calls have their results in the log, so Claude Code never holds anything that
the log lacks. Whenever the conversation takes a turn that it can't follow, it is started again from the log.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace

from opensrcer.agent.claude.bodies import relayed
from opensrcer.agent.claude.process import Process
from opensrcer.agent.claude.relay import Call
from opensrcer.agent.loop import Agent, Stop
from opensrcer.agent.model import Rejected
from opensrcer.agent.providers.protocol import Message, Request
from opensrcer.errors import Refusal
from opensrcer.events.conversation import ToolResult
from opensrcer.home import Home
from opensrcer.settings import Effort

MOST_REJECTIONS = 5


class ClaudeCode(Agent):
    _process: Process | None = None
    _known: Sequence[Message] = ()
    """The conversation as far as the reply that Claude Code is waiting for."""

    def run(self, max_turns: int | None = None, effort: Effort | None = None) -> Stop:
        try:
            return super().run(max_turns, effort)
        finally:
            self._end_process()

    def _complete(self, request: Request) -> None:
        if self._model.name != self._settings.model:  # The fallback model has taken over.
            self._end_process()
            return super()._complete(request)
        call = self._follow(request.messages)
        process = self._process if call and self._process else self._start(request)
        self._known = ()
        self._relay(process, call or process.first_call(), request)
        self._known = list(self.history.messages)
        return None

    def _follow(self, messages: Sequence[Message]) -> Call | None:
        """The running process's next call, if all that it has missed is the results of the last reply."""
        known, new = messages[: len(self._known)], messages[len(self._known) :]
        results = [message for message in new if isinstance(message, ToolResult)]
        if self._process and known == self._known and results and results == new:
            return self._process.relay.hand_over(results)
        return None

    def _start(self, request: Request) -> Process:
        self._end_process()
        if self._model.route.provider != "anthropic":
            raise Refusal(f"Claude Code can't drive {self._model.name}. Choose a Claude model, or --engine builtin.")
        program = shutil.which("claude")
        if program is None:
            raise Refusal(
                "`claude` is not on your PATH. Install it with `npm install -g @anthropic-ai/claude-code` "
                "and resume, or use --engine builtin."
            )
        state = self._journal.state
        # Named after the dispatch, so that it is deleted with its trees even if this worker is killed.
        folder = Home(self._journal.path.parent.parent).trees / f"{state.id}.claude{state.runs}"
        self._process = Process(program, folder, self._model.route.model, request, self._settings.idle_timeout)
        return self._process

    def _relay(self, process: Process, call: Call, request: Request) -> None:
        """Claude Code is told of a rejection, since it may do without the option that a model or gateway lacks."""
        for attempts_left in reversed(range(MOST_REJECTIONS)):
            theirs = relayed(call.body | {"model": self._model.route.model}, call.betas, request)
            try:
                self._model.complete(replace(request, relayed=theirs))
            except Rejected as rejection:
                if not attempts_left or (again := process.relay.reject(call, str(rejection.__cause__))) is None:
                    raise
                call = again
            else:
                return process.relay.hold(call, theirs.events)
        return None

    def _end_process(self) -> None:
        if self._process:
            self._process.end()
        self._process = None
