"""A fix, phase by phase. A phase may be cut short anywhere, so each first looks in the log for what it has done."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from msgspec import structs

from dispatches.events import Ending, Event, Queued, now
from dispatches.meter import OverBudget
from opensrcer.agent import engines
from opensrcer.agent.loop import Agent, Stop
from opensrcer.code import brief
from opensrcer.code.locate import Hit, locate
from opensrcer.crucible.crucible import Crucible
from opensrcer.events.conversation import Plan, Prompt, Reply
from opensrcer.events.evidence import Judgement, Review
from opensrcer.events.work import Changed, Finished, FollowedUp, IssueRead, Phase, PhaseName, QuickTry
from opensrcer.workflow import delivery, intake, opinions, phases, prompts, quick, rework
from opensrcer.workflow.run import Run

_HEAD_START_S = 0.1


def work(run: Run) -> Ending:
    if run.journal.state.task == "publish":
        return delivery.publish_approved(run)
    return Fix(run).work()


class Fix:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.journal = run.journal
        self.journal.listener = self._leave_planning

    def work(self) -> Ending:
        step: PhaseName | Ending | None = self._take_up()
        while not isinstance(step, Ending):
            if step and step != phases.current(self.journal):
                phases.enter(self.journal, step)
            handler: Callable[[], PhaseName | Ending] = getattr(self, f"_{phases.current(self.journal)}")
            try:
                step = handler()
            except OverBudget:
                self._judge_what_there_is()
                raise
        return step

    def _take_up(self) -> PhaseName | Ending | None:
        """Where this run starts, if not where the last one stopped."""
        if phases.current(self.journal) is None:
            return "repo_analysis"
        return None if self.journal.since(Queued, kind=Phase) else rework.take_up(self.run)

    def _repo_analysis(self) -> PhaseName:
        run = self.run
        _ = run.model  # Refuses one with no key or no price.
        with ThreadPoolExecutor() as meanwhile:
            probe = meanwhile.submit(lambda: run.sandbox)
            if not run.request.is_path:  # Refuse before a clone, which may be long.
                probe.result()
            issue = intake.start(run)
            chores = probe, meanwhile.submit(run.say_where_it_starts), meanwhile.submit(lambda: run.brief)
            self.hits = self._locate(issue)
            for chore in chores:
                chore.result()
        self.journal.append(structs.replace(issue, suspects=[hit.path for hit in self.hits], at=now()))
        self.run.log_briefing(self.crucible.plan.command if self.crucible.plan else "")
        return "issue_analysis"

    def _issue_analysis(self) -> PhaseName:
        intake.check_welcome(self.run, self.issue)
        return "planning"

    def _planning(self) -> PhaseName:
        tried = self.journal.last(QuickTry)
        if not tried and not self.journal.last(Prompt) and quick.suits(self.run, self.issue, self.hits):
            self.journal.append(tried := quick.attempt(self.run, self._opening(), self.hits))
        if tried and not self.journal.last(Prompt):
            quick.land(self.run, tried)
        if not self.run.patch and not self.journal.last(Prompt):
            self._tell("")
        if self.journal.last(Prompt):
            self._let_the_agent_work()
        return "implementation"

    def _implementation(self) -> PhaseName:
        if said := rework.unsaid(self.journal):
            self._tell(said)
        if self.journal.last(Prompt):
            stop = self._let_the_agent_work()
            ended_itself = stop.kind in ("finished", "answered")
            self.journal.append(Finished(stop.text) if ended_itself else Finished("", cut=stop.text))
        else:
            self.journal.append(Finished(quick.summary(self.journal.all(QuickTry)[-1])))
        return "verification"

    def _verification(self) -> PhaseName | Ending:
        finished, judgement = self.journal.all(Finished)[-1], self._judge()
        if self._deserves_another_try(finished, judgement):
            if not self.journal.since(Phase, kind=Prompt):
                self._tell(prompts.not_proven(judgement) if judgement else prompts.NO_CHANGE)
            return "implementation"
        if judgement is None and self.journal.last(FollowedUp) and not finished.cut:
            return delivery.reply_only(self.run)
        if judgement is None:
            return Ending("no_fix", finished.cut or f"The model changed nothing. It said: {finished.summary[:500]}")
        if cause := delivery.bar(judgement):
            return Ending("no_fix", f"{finished.cut} {cause}".strip())
        return "validation"

    def _validation(self) -> PhaseName:
        intake.read_policy(self.run)
        tree, last = self.journal.all(Judgement)[-1].tree, self.journal.last(Review)
        reusable = last and last.tree == tree and all(f.kind != opinions.UNREVIEWED for f in last.findings)
        if not self.journal.since(Phase, kind=Review):
            self.journal.append(
                Review(tree, last.summary, last.findings)
                if last and reusable
                else opinions.review(self.run, self.issue, tree)
            )
        return "commit_pr"

    def _commit_pr(self) -> Ending:
        return delivery.deliver(self.run)

    def _let_the_agent_work(self) -> Stop:
        stop = self.agent.run()
        if stop.kind == "answered" and not self.run.patch and self.journal.all(Prompt)[-1].text != prompts.NO_CHANGE:
            self._tell(prompts.NO_CHANGE)
            return self.agent.run()
        return stop

    def _leave_planning(self, event: Event) -> None:
        if isinstance(event, Plan | Changed) and phases.current(self.journal) == "planning":
            phases.enter(self.journal, "implementation")

    def _deserves_another_try(self, finished: Finished, judgement: Judgement | None) -> bool:
        if judgement and judgement.status == "proven" and not delivery.bar(judgement):
            return False
        if not self.journal.last(Reply):  # The quick route has had its one try.
            return True
        if not judgement or finished.cut:  # Only a person's `resume` starts it again.
            return not self.journal.since(Queued, kind=Reply)
        earlier = [other.status for other in self.journal.since(Queued, kind=Judgement)[:-1]]
        wanting = delivery.bar(judgement) or (judgement.status == "passed" and "passed" not in earlier)
        return bool(wanting) and len(earlier) < self.run.settings.repairs

    def _judge(self) -> Judgement | None:
        patch, dropped = self.crucible.tidy(self.run.patch)
        if dropped:
            self.run.note(f"Left out of the change, as stray files or build output: {', '.join(dropped[:20])}")
            self.run.checkout.restore(patch)
            self.run.set_patch(patch)
        if not patch:
            return None
        self.journal.append(judgement := self.crucible.judge(patch))
        return judgement

    def _judge_what_there_is(self) -> None:
        if self.run.patch and (judgement := self._judge()) and not delivery.bar(judgement):
            self.journal.append(opinions.unreviewed(judgement.tree, "the budget ran out."))
            delivery.propose(self.run, Finished("", cut="The budget ran out before the model had finished."))

    def _tell(self, text: str) -> None:
        if not self.journal.last(Prompt):
            tried = self.journal.last(QuickTry)
            before = prompts.quick_try(tried.text, self.run.patch.decode(errors="replace")) if tried else ""
            text = "\n\n".join(filter(None, [self._opening(), before, text]))
        self.agent.say(text)

    def _opening(self) -> str:
        self.run.brief.test_command = self.crucible.plan.command if self.crucible.plan else ""
        suspects = "".join(f"\n{hit.path}:{hit.line} ({hit.why})" for hit in self.hits)
        about = brief.render(self.run.brief) + (f"\n\nSuspects, the likeliest first:{suspects}" if suspects else "")
        issue = f"{self.issue.title}\n\n{self.issue.text}"
        return f"{prompts.tagged('repository', about)}\n{prompts.tagged('issue', issue)}"

    @property
    def issue(self) -> IssueRead:
        return self.journal.all(IssueRead)[-1]

    @cached_property
    def hits(self) -> list[Hit]:
        return self._locate(self.issue)

    def _locate(self, issue: IssueRead) -> list[Hit]:
        return locate(self.run.checkout, f"{issue.title}\n{issue.text}", 5)

    @cached_property
    def crucible(self) -> Crucible:
        crucible = self.run.crucible(self.issue.suspects)

        def begin() -> None:
            crucible.start()
            if obstacle := crucible.obstacle(wait=True):
                self.run.note(
                    f"No fix can be proven here, so it would be left for you to check. {obstacle}", warning=True
                )

        # The install and the base's tests let the first request get out before them.
        threading.Timer(_HEAD_START_S if crucible.plan else 0, begin).start()
        return crucible

    @cached_property
    def agent(self) -> Agent:
        run = self.run
        tools = run.tools(self.crucible)
        return engines.make(self.journal, run.model, prompts.FIX, tools, run.settings, after_change=run.record_change)
