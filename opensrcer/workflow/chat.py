"""A conversation about a copy of the user's checkout. Each message is one run; those that start with / are commands."""

from functools import cached_property
from pathlib import Path

from msgspec import structs

from dispatches.events import Ending, Settled
from opensrcer import git
from opensrcer.agent import routing
from opensrcer.agent.calls import FINISH
from opensrcer.agent.loop import Agent
from opensrcer.agent.prices import Tariff
from opensrcer.code import brief
from opensrcer.crucible import detect
from opensrcer.crucible.crucible import Crucible
from opensrcer.errors import Refusal
from opensrcer.events.conversation import Prompt
from opensrcer.events.work import CHAT_COMMANDS, Answer, Applied, Base, Briefed, Checkpoint, Chosen, Question
from opensrcer.workflow import origins, prompts
from opensrcer.workflow.run import Run


def work(run: Run) -> Ending:
    journal = run.journal
    if not journal.last(Base):
        _ = run.model, run.sandbox
        run.start(why="with your uncommitted edits")
    if not journal.last(Briefed):
        run.log_briefing(detect.test_command(run.checkout))
    if run.request.text and not journal.last(Question):
        journal.append(Question(run.request.text))
    question = journal.last(Question)
    if question and not journal.since(Question, kind=Answer):
        text = Chat(run).answer(question)
        journal.append(Answer(text, cost_usd=sum(settled.usd for settled in journal.since(Question, kind=Settled))))
    return Ending("answered", "Ready for your next message.")


class Chat:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.journal = run.journal

    def answer(self, question: Question) -> str:
        command, _, argument = question.text.partition(" ")
        if command in CHAT_COMMANDS:
            return str(getattr(self, f"_{command[1:]}")(argument.strip()))
        if not self.journal.since(Question, kind=Prompt):
            opening = "" if self.journal.last(Prompt) else prompts.tagged("repository", brief.render(self.run.brief))
            self.agent.say(f"{opening}\n{question.text}".strip())
        return self.agent.run(effort=question.effort).text

    def _save(self, name: str) -> str:
        if name:
            self.journal.append(Chosen("title", name))
        return f"Every message is saved. Come back with `/resume {name or self.journal.state.id[-9:]}`."

    def _model(self, name: str) -> str:
        if name:
            settings = structs.replace(self.run.settings, model=name)
            Tariff(routing.routes(settings, "main")[0], settings)  # Refuses a model with no known price.
            self.journal.append(Chosen("model", name))
        return f"The model is `{name or self.run.settings.model}`."

    def _checkpoint(self, name: str) -> str:
        name = name or str(len(self.journal.all(Checkpoint)) + 1)
        self.journal.append(Checkpoint(name))
        return f"`/restore {name}` brings the files back to this point."

    def _restore(self, name: str) -> str:
        checkpoints = self.journal.all(Checkpoint)
        found = [checkpoint for checkpoint in checkpoints if name in ("", checkpoint.name)]
        if not found:
            names = ", ".join(dict.fromkeys(checkpoint.name for checkpoint in checkpoints))
            raise Refusal(
                f"The checkpoints are: {names}." if names else "There is no checkpoint. Make one: /checkpoint"
            )
        self.run.set_patch(self.run.patch_at(found[-1]))
        if self.journal.last(Prompt):
            self.journal.append(
                Prompt("I have put the files back to an earlier state. Read before you edit.", nudge=True)
            )
        return f"The files are as they were at checkpoint {found[-1].name}."

    def _verify(self, _: str) -> str:
        patch = self.crucible.tidy(self.run.patch)[0]
        if not patch:
            return "Nothing has changed yet."
        self.journal.append(judgement := self.crucible.judge(patch))
        lines = [f"- failed before, passes now: `{name}`" for name in judgement.fixed]
        lines += [f"- broken: `{name}`" for name in judgement.broken]
        lines += [f"- finding: {finding.path} {finding.text}" for finding in judgement.findings]
        return "\n".join([f"**{judgement.status}**", "", *lines[:40]])

    def _compact(self, _: str) -> str:
        self.agent.compact()
        return "The conversation is as short as it can be made."

    def _apply(self, _: str) -> str:
        """Merge what is new since the last time into the user's files as they are now: all of it, or nothing."""
        checkout, home, applied = self.run.checkout, Path(self.run.request.repo), self.journal.last(Applied)
        patch, dropped = self.crucible.tidy(self.run.patch)
        before = self.crucible.tidy(self.run.patch_at(applied))[0] if applied else b""
        common, theirs = checkout.commit(checkout.tree_of(before)), origins.as_it_is(home, checkout)
        sides = (checkout.commit(tree, common) for tree in (theirs, checkout.tree_of(patch)))
        merged, *conflicts = git.names(
            checkout.git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides, ok=(0, 1))
        )
        if conflicts:
            raise Refusal(
                f"You have edited the same lines of {', '.join(conflicts)}, so nothing was applied. See /diff."
            )
        if change := checkout.between(theirs, merged):
            git.Repo(origins.top(home), checkout.git_dir).git("apply", "--whitespace=nowarn", stdin=change)
        self.journal.append(Applied())
        left_out = f" Left out, as stray files: {', '.join(dropped)}." if dropped else ""
        return (
            "The change is in your checkout, uncommitted." if change else "There is nothing new to apply."
        ) + left_out

    @cached_property
    def crucible(self) -> Crucible:
        return self.run.crucible([])

    @cached_property
    def agent(self) -> Agent:
        run = self.run
        tools = [tool for tool in run.tools(self.crucible) if tool.name != FINISH]
        return Agent(self.journal, run.model, prompts.CHAT, tools, run.settings, after_change=run.record_change)
