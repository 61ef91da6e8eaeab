"""Everything that a caller can do to dispatches. Each act is an event in a log; `owner` is empty for the operator."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import structs

from dispatches import log
from dispatches.events import Batch, Created, Ending, Event, Queued, State, now
from dispatches.journal import maskable
from dispatches.supervisor import Supervisor, Ticket
from dispatches.watch import Changes
from opensrcer import layers, views
from opensrcer.daemon import stories
from opensrcer.daemon.messages import BatchOrder, Decision, Order, Publish, Resume, Say, Submitted, Supply
from opensrcer.daemon.orders import Caller
from opensrcer.environment import GITHUB_KEY
from opensrcer.errors import NotFound, Refusal, UsageError
from opensrcer.events.conversation import ApprovalAnswered
from opensrcer.events.work import CHAT_COMMANDS, PublishApproved, Question, Request
from opensrcer.home import Home
from opensrcer.settings import Settings
from opensrcer.views import Summary
from opensrcer.workflow import origins

_STOPPED = "Stopped on request."


class Desk:
    def __init__(self, home: Home, settings: Settings, supervisor: Supervisor) -> None:
        self.home = home
        self.settings = settings
        self.changes = Changes(home.logs)
        self._supervisor = supervisor

    def find(self, name: str, owner: str = "") -> Path:
        """A person can name only their own dispatches, and only in full."""
        if not owner:
            return views.find(self.home, name)
        with suppress(Refusal):
            path = views.find(self.home, name)
            if path.stem == name and views.state_of(path).owner == owner:
                return path
        raise NotFound(f"No dispatch is named {name!r}.")

    def origin(self, path: Path, token: str = "") -> Path:
        """A git directory that holds the dispatch's base commit. It may clone, so call it in a thread."""
        detail = stories.detail(path)
        if detail.base is None:
            raise NotFound("The repository has not been cloned yet.")
        return origins.recorded(self.home, self.settings, detail.request, detail.base, token).git_dir

    def submit(self, order: Order, owner: str = "") -> Summary:
        caller = Caller(self.home, order, owner, order.options)
        request = caller.request(order)
        opening, ticket = caller.opening(request), caller.ticket(request, thinks=request.kind != "ask")
        if twin := self._twin(opening):
            raise Refusal(f"{opening.title} is under way already. See `opensrcer tail {views.short(twin.id)}`.")
        return self._start([self._create(caller, opening, ticket)])[0]

    def submit_batch(self, order: BatchOrder, owner: str = "") -> Submitted:
        caller = Caller(self.home, order, owner, order.options)
        batch, budget = Batch(log.new_id(), order.batch_budget, _time(order.until)), caller.settings.budget
        if batch.budget_usd is not None and budget > batch.budget_usd:
            raise UsageError(f"A budget of ${budget:.2f} a fix is above the batch's. Lower --budget.")
        requests = [caller.request(structs.replace(order, issue=issue)) for issue in order.issues]
        openings = {opening.subject: opening for opening in map(caller.opening, requests)}.values()
        if not openings:
            raise UsageError("There is no issue to fix.")
        fresh = [structs.replace(opening, batch=batch) for opening in openings if not self._twin(opening)]
        most = min(budget * len(fresh), float("inf") if batch.budget_usd is None else batch.budget_usd)
        skipped = [opening.title for opening in openings if self._twin(opening)]
        result = Submitted(None, [opening.title for opening in fresh], skipped, round(most, 9), [])
        if not order.dry_run:
            ticket = caller.ticket(requests[0])
            result.batch, result.dispatches = batch.id, self._start([self._create(caller, o, ticket) for o in fresh])
        return result

    def stop(self, path: Path) -> Summary:
        if views.state_of(path).status != "ended":
            self._supervisor.append(path.stem, Ending("stopped", _STOPPED))
        return self._start([path])[0]

    def stop_all(self, batch: str = "", owner: str = "") -> list[Summary]:
        """Those of one batch, named as a dispatch is, or all. The queue is emptied before any run makes room."""
        states = self._open(owner)
        if batch:
            ids = {
                s.batch.id for s in states if s.batch and (s.batch.id.startswith(batch) or s.batch.id.endswith(batch))
            }
            if len(ids) != 1:
                raise NotFound(
                    f"{batch!r} names {len(ids) or 'no'} open batches. `opensrcer ls --json` gives their ids."
                )
            states = [state for state in states if state.batch and state.batch.id in ids]
        for state in states:
            self._supervisor.append(state.id, Ending("stopped", _STOPPED))
        return self._start([self._path(state) for state in states])

    def resume(self, path: Path, order: Resume, owner: str = "") -> Summary:
        state = views.state_of(path)
        if state.status == "waiting":
            raise Refusal(f"It waits for you. Answer with `opensrcer approve {views.short(state.id)}`, or `deny`.")
        if state.outcome in ("published", "answered"):
            raise Refusal(f"It is {state.outcome}, so there is nothing to resume.")
        if state.status == "running" and order.budget is not None:
            raise Refusal("It is running. Stop it before you change its budget.")
        if state.task == "publish" and state.status == "ended":  # Only `publish` gives a yes.
            return self._queue(path, order, owner, Queued())
        return self._queue(path, order, owner, Queued(task=state.task, free=state.free, urgent=state.urgent))

    def resume_all(self, supply: Supply, owner: str = "") -> list[Summary]:
        """Give keys to the caller's open dispatches, and end any pause. Nothing that has ended restarts."""
        caller, supplied, refusal = Caller(self.home, supply, owner), [], None
        for state in (state for state in self._open(owner) if state.owner == owner):
            try:
                self._supply(caller, self._path(state), state.task, state.free)
            except Refusal as error:
                refusal = error
                continue
            if state.status == "queued" and state.outages:
                self._supervisor.append(state.id, Queued(task=state.task, urgent=state.urgent, free=state.free))
            supplied.append(self._path(state))
        if refusal and not supplied:
            raise refusal
        return self._start(supplied)

    def publish(self, path: Path, order: Publish, owner: str = "") -> Summary:
        detail = views.detail(path)
        if detail.outcome == "published" and not detail.reply:
            return self._start([path])[0]
        if detail.status != "ended" and views.state_of(path).task != "publish":
            raise Refusal(f"It is {detail.status}. Publish it once it has ended.")
        if detail.request.demo:
            raise Refusal("The demo's repository is on no host, so there is nowhere to publish it.")
        tree = detail.proposed.tree if detail.proposed else ""
        if not tree and detail.outcome != "published":
            cause = "Its tests failed" if detail.verdict == "failed" else "It has no fix that Crucible let through"
            raise Refusal(
                f"{cause}, so it can't be published. `opensrcer diff {views.short(detail.id)}` shows the work."
            )
        if order.tree and order.tree != tree:
            raise Refusal("The change is no longer the one that you saw. Look at it again.")
        queued = Queued(task="publish", free=True, urgent=True)
        return self._queue(path, order, owner, queued, PublishApproved(tree))

    def follow_up(self, path: Path, order: Resume, owner: str = "") -> Summary:
        state = views.state_of(path)
        if "pull_request" not in state.facts:
            raise Refusal("It has no pull request to follow up. Publish it first.")
        if state.status != "ended":
            raise Refusal(f"It is {state.status}. Follow up once it has ended.")
        return self._queue(path, order, owner, Queued(task="follow-up"))

    def decide(self, path: Path, order: Decision, owner: str = "") -> Summary:
        asked, state = views.detail(path).approval, views.state_of(path)
        if asked is None or order.id not in ("", asked.id):
            raise Refusal("It is not waiting for that approval.")
        answer = ApprovalAnswered(asked.id, order.allowed)
        return self._queue(path, order, owner, Queued(task=state.task, urgent=state.urgent), answer)

    def say(self, path: Path, order: Say, owner: str = "") -> Summary:
        state = views.state_of(path)
        if state.kind == "fix":
            raise Refusal("A fix takes no messages. To answer a review, use `opensrcer follow-up`.")
        if state.status != "ended":
            raise Refusal("The last message is still being answered. Wait for it, or stop it.")
        if not order.text.strip():
            raise UsageError("The message is empty.")
        free = state.kind == "chat" and order.text.strip().partition(" ")[0] in CHAT_COMMANDS[:-1]
        return self._queue(
            path, order, owner, Queued(urgent=True, free=free), Question(order.text.strip(), order.effort)
        )

    def _queue(self, path: Path, order: Supply, owner: str, queued: Queued, *before: Event) -> Summary:
        """Ask for another run. One that is under way already is only given the keys."""
        caller, state = Caller(self.home, order, owner), views.state_of(path)
        if state.status == "ended" and not queued.free and (twin := self._twin(state)):
            raise Refusal(f"The same issue is under way as {views.short(twin.id)}. Stop that first.")
        budget = order.budget if isinstance(order, Resume) else None
        if budget is not None and budget < state.cost_usd:
            raise UsageError(f"--budget is the new total, and ${state.cost_usd:.4f} is spent already. Give more.")
        if not queued.free:
            caller.check_budget((state.budget_usd if budget is None else budget) - state.cost_usd)
        request = self._supply(caller, path, queued.task, queued.free)
        if (
            state.status == "ended"
        ):  # A person's own request gets new time, and a stated budget goes beyond the batch's.
            queued.timeout_s = state.elapsed_s + layers.seconds(request.options.timeout)
            queued.batch = state.batch and Batch(state.batch.id, state.batch.budget_usd if budget is None else None)
        if state.status != "running":
            queued.budget_usd = budget
            self._supervisor.append(state.id, *before, queued, secrets=maskable(caller.keys.values()))
        return self._start([path])[0]

    def _supply(self, caller: Caller, path: Path, task: str, free: bool) -> Request:
        opening = next(log.read(path))
        assert isinstance(opening, Created)
        state = views.state_of(path)
        request = views.request_of(opening, state)
        thinks = not free and request.kind == "fix"
        # A fix that has been proposed may have a conflict to resolve, or the owner's policy to read.
        publishes = task != "work" or ("hand_over" in state.facts and GITHUB_KEY in caller.keys)
        self._supervisor.tickets[path.stem] = caller.ticket(request, thinks=thinks, publishes=publishes)
        return request

    def _create(self, caller: Caller, opening: Created, ticket: Ticket) -> Path:
        path = log.create(self.home.logs, opening, maskable(caller.keys.values()))
        self._supervisor.tickets[path.stem] = ticket
        return path

    def _start(self, paths: list[Path]) -> list[Summary]:
        self._supervisor.poll(path.stem for path in paths)
        return [views.summary(views.state_of(path), self.home.logs) for path in paths]

    def _open(self, owner: str) -> list[State]:
        self._supervisor.poll()
        return [s for s in self._supervisor.states if s.status != "ended" and owner in ("", s.owner)]

    def _twin(self, new: Created | State) -> State | None:
        states = self._supervisor.states if new.subject else []
        return next(
            (s for s in states if (s.subject, s.owner) == (new.subject, new.owner) and s.status != "ended"), None
        )

    def _path(self, state: State) -> Path:
        return self.home.logs / f"{state.id}.log"


def _time(text: str) -> datetime | None:
    if not text:
        return None
    try:
        until = datetime.fromisoformat(text).astimezone()
    except ValueError as error:
        raise UsageError(f"{text!r} is not a time. Give one such as 07:30, 6h or 2027-01-31T07:30.") from error
    if until <= now():
        raise UsageError(f"{text} has passed. Give a later time.")
    return until
