"""What people and programs are told about dispatches. All of it comes from the logs."""

from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dispatches import catalog, lines, queue
from dispatches.events import Created, Event, Outcome, Reserved, Settled, State, Status, Tokens, now
from opensrcer.errors import NotFound, Refusal, UsageError
from opensrcer.events import conversation, evidence, work
from opensrcer.home import Home


class Summary(Struct, kw_only=True):
    id: str
    kind: str
    title: str
    issue: str
    """Such as `owner/repo#12`, if it has one."""
    status: Status
    outcome: Outcome | None
    reason: str
    phase: work.PhaseName | None
    step: str
    verdict: evidence.Verdict | None
    cost_usd: float
    reserved_usd: float
    """The worst case of calls in flight."""
    budget_usd: float
    elapsed_s: float
    timeout_s: float
    created: datetime | None
    updated: datetime | None
    batch: str | None
    pull_request: str | None
    pid: int | None
    log: str
    next: str
    """The command that a person would run now, if any."""


class Turn(Struct):
    call: str
    model: str
    purpose: str
    cost_usd: float
    tokens: Tokens
    estimate: bool


class Detail(Summary, kw_only=True):
    request: work.Request
    base: work.Base | None
    briefing: work.Briefed | None
    plan: str
    diff: str
    left_out: str
    """The part of the fix that no longer applied when its base moved, until the fix is judged again."""
    test_plan: evidence.TestPlan | None
    judgement: evidence.Judgement | None
    findings: list[evidence.Finding]
    proposed: work.Proposed | None
    reply: str
    """A reply to reviewers, which `publish` posts."""
    approval: conversation.ApprovalAsked | None
    """The tool call that waits for a person."""
    answer: str | None
    citations: list[work.Citation]
    turns: list[Turn]
    warnings: list[str]
    damaged_lines: int


class Report(Struct):
    ready: list[Summary]
    needs_you: list[Summary]
    failed: list[Summary]
    done: list[Summary]
    under_way: list[Summary]
    cost_usd: float
    cost_by_day: dict[str, float]
    last_day_usd: float
    """What counts against the daily cap, open grants included."""
    proven: int
    usd_per_proven_fix: float | None
    problems: list[str]


def find(home: Home, name: str) -> Path:
    found = catalog.matching(home.logs, name)
    if not found:
        raise NotFound(f"No dispatch is named {name!r}. `opensrcer ls` lists them.")
    if len(found) > 1:
        raise UsageError(f"{name!r} names {len(found)} dispatches. Give the end of the id, such as {short(found[-1])}.")
    return home.logs / f"{found[0]}.log"


def request_of(opening: Created, state: State) -> work.Request:
    """With the model that a chat has changed to."""
    try:
        request = msgspec.convert(opening.request, work.Request)
    except msgspec.ValidationError as error:
        raise Refusal(f"The request in the log's first line is damaged: {error}.") from error
    request.options.model = state.facts.get("model", request.options.model)
    return request


def short(id: str) -> str:
    return id[-9:]


def state_of(path: Path) -> State:
    return _checked(catalog.Reader(path))


def _checked(reader: catalog.Reader) -> State:
    try:
        return reader.checked()
    except catalog.Unreadable as error:
        raise Refusal(str(error)) from error


def summary(state: State, folder: Path | str) -> Summary:
    facts = state.facts
    return Summary(
        id=state.id,
        kind=state.kind,
        title=facts.get("title") or state.title,
        issue=state.title if state.subject else "",
        status=state.status,
        outcome=state.outcome,
        reason=state.reason,
        phase=facts.get("phase"),
        step=facts.get("step", "") if state.status == "running" else "",
        verdict=facts.get("verdict"),
        cost_usd=state.cost_usd,
        reserved_usd=sum(state.reserved.values()),
        budget_usd=state.budget_usd,
        elapsed_s=catalog.elapsed_s(state),
        timeout_s=state.timeout_s,
        created=state.created,
        updated=state.updated,
        batch=state.batch.id if state.batch else None,
        pull_request=facts.get("pull_request"),
        pid=state.pid,
        log=f"{folder}/{state.id}.log",
        next=_next(state),
    )


def _next(state: State) -> str:
    name = short(state.id)
    if state.status == "waiting":
        return f"opensrcer approve {name}"
    if state.status != "ended":
        return "opensrcer resume --all" if _is_stalled(state) else f"opensrcer tail {name}"
    match state.outcome:
        case "ready":
            return f"opensrcer {state.facts.get('hand_over', 'publish')} {name}"
        case "published":
            return f"opensrcer {'publish' if state.facts.get('draft') else 'follow-up'} {name}"
        case "stopped" | "timed_out" | "crashed" if state.task == "publish":
            return f"opensrcer publish {name}"
        case "over_budget":
            return f"opensrcer resume {name} --budget {max(2 * state.budget_usd, 1):g}"
        case "timed_out" | "stopped" | "crashed" | "error":
            return f"opensrcer resume {name}"
        case "no_fix":
            return f"opensrcer {'diff' if state.facts.get('files') else 'resume'} {name}"
    return ""


def _is_stalled(state: State) -> bool:
    return state.status == "queued" and bool(state.outages or state.reason.startswith((queue.NO_KEYS, queue.PAUSED)))


def _as_it_stands(state: State, attended: bool) -> State:
    """With no daemon to attend it, queued work has lost its keys, though nobody is left to log that."""
    return state if attended or state.status != "queued" else msgspec.structs.replace(state, reason=queue.NO_KEYS)


def listing(home: Home, owner: str | None = None, *, attended: bool = True) -> tuple[list[Summary], list[str]]:
    """Newest first, and the problems of files that are not logs. With an `owner`, only that person's."""
    states, problems = _survey(home, owner, attended)
    folder = str(home.logs)
    return [summary(state, folder) for state in states], problems


def _survey(home: Home, owner: str | None, attended: bool) -> tuple[list[State], list[str]]:
    states, problems = catalog.survey(home.logs)
    states = [_as_it_stands(state, attended) for state in reversed(states)]
    return ([state for state in states if state.owner == owner], []) if owner else (states, problems)


class Story:
    """A log folded into its `Detail`. Each call of `detail` reads only what has been added."""

    def __init__(self, path: Path) -> None:
        self._reader = catalog.Reader(path, whole=True)
        self._last: dict[type[Event], Any] = {}
        self._calls: dict[str, Turn] = {}
        self._warnings: dict[str, None] = {}
        self._left_out = ""

    def _take(self, event: Event) -> None:
        self._reader.take(event)
        self._last[type(event)] = event
        if isinstance(event, work.Rebased | evidence.Judgement):
            self._left_out = event.left_out if isinstance(event, work.Rebased) else ""
        match event:
            case Reserved():
                self._calls[event.call] = Turn(event.call, event.model, event.purpose, event.usd, Tokens(), True)
            case Settled() if turn := self._calls.get(event.call):
                turn.cost_usd, turn.tokens, turn.estimate = event.usd, event.tokens, event.estimate
            case work.Changed() | evidence.Judgement():
                outdated = (evidence.Judgement, evidence.Review, work.Proposed)
                self._last = {kind: last for kind, last in self._last.items() if last is event or kind not in outdated}
            case work.Question():
                self._last.pop(work.Answer, None)
            case work.Note(warning=True):
                self._warnings[event.text] = None

    @property
    def patch(self) -> bytes:
        """The exact change so far, as of the last `detail`."""
        changed: work.Changed | None = self._last.get(work.Changed)
        return changed.patch if changed else b""

    def detail(self, *, attended: bool = True) -> Detail:
        for line in self._reader.tail.lines():
            # Streamed text is most of a long log, and no part of the story, so it isn't even decoded.
            if not (b'\t{"type":"stream",' in line and line.endswith(b'"}\n')) and (event := lines.decode(line)):
                self._take(event)
        state, last = _as_it_stands(_checked(self._reader), attended), self._last.get
        judgement, review, answer = last(evidence.Judgement), last(evidence.Review), last(work.Answer)
        return Detail(
            **msgspec.structs.asdict(summary(state, self._reader.path.parent)),
            request=request_of(self._last[Created], state),
            base=last(work.Base),
            briefing=last(work.Briefed),
            plan=plan.text if (plan := last(conversation.Plan)) else "",
            diff=changed.diff if (changed := last(work.Changed)) else "",
            left_out=self._left_out,
            test_plan=last(evidence.TestPlan),
            judgement=judgement,
            findings=(judgement.findings if judgement else []) + (review.findings if review else []),
            proposed=last(work.Proposed),
            reply=draft.text if state.facts.get("draft") and (draft := last(work.Drafted)) else "",
            approval=last(conversation.ApprovalAsked) if state.status == "waiting" else None,
            answer=answer and answer.text,
            citations=answer.citations if answer else [],
            turns=[turn for turn in self._calls.values() if turn.call not in state.reserved],
            warnings=list(self._warnings),
            damaged_lines=state.damaged,
        )


def detail(path: Path, *, attended: bool = True) -> Detail:
    return Story(path).detail(attended=attended)


def report(home: Home, owner: str | None = None, since: datetime | None = None, *, attended: bool = True) -> Report:
    """`since` leaves out what had ended by then."""
    states, problems = _survey(home, owner, attended)
    last_day = queue.day_usd(states, now())
    states = [s for s in states if not (since and s.status == "ended" and s.updated and s.updated < since)]
    groups: dict[str, list[Summary]] = defaultdict(list)
    days: dict[str, float] = defaultdict(float)
    folder = str(home.logs)
    for state in states:
        groups[group(state)].append(summary(state, folder))
        for at, usd in state.spending:
            days[at.astimezone().date().isoformat()] += usd
        if state.status == "running":
            days[now().astimezone().date().isoformat()] += state.cost_usd - state.closed_usd
    # A fix whose work is free is the demo, which would make real ones look cheaper.
    fixes = [state for state in states if state.kind == "fix" and not (state.free and state.task == "work")]
    proven = sum(state.facts.get("verdict") == "proven" for state in fixes)
    return Report(
        **{name: groups[name] for name in ("ready", "needs_you", "failed", "done", "under_way")},
        cost_usd=round(sum(state.cost_usd for state in states), 6),
        cost_by_day={day: round(usd, 6) for day, usd in sorted(days.items())},
        last_day_usd=round(last_day, 6),
        proven=proven,
        usd_per_proven_fix=round(sum(state.cost_usd for state in fixes) / proven, 6) if proven else None,
        problems=problems,
    )


def group(state: State) -> str:
    """The field of `Report` that lists this dispatch."""
    if state.status == "waiting" or _is_stalled(state):
        return "needs_you"
    if state.status != "ended":
        return "under_way"
    if state.outcome == "ready":
        facts = state.facts
        clean = facts.get("verdict") == "proven" and not facts.get("holds") and facts.get("hand_over") != "resume"
        return "ready" if clean else "needs_you"
    if state.facts.get("draft") and state.outcome == "published":
        return "needs_you"
    return "done" if state.outcome in ("published", "answered") else "failed"
