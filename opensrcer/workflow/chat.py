"""A conversation about a copy of the user's checkout. Each message is one run; those that start with / are commands."""

import stat
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from msgspec import structs

from dispatches.events import Ending, Settled
from opensrcer import git
from opensrcer.agent import routing
from opensrcer.agent.calls import FINISH
from opensrcer.agent.loop import Agent
from opensrcer.agent.prices import Tariff
from opensrcer.code import brief, files
from opensrcer.crucible import detect
from opensrcer.crucible.crucible import Crucible
from opensrcer.errors import Refusal
from opensrcer.events.conversation import Prompt
from opensrcer.events.work import CHAT_COMMANDS, Answer, Applied, Base, Briefed, Checkpoint, Chosen, Question
from opensrcer.workflow import prompts
from opensrcer.workflow.run import Run

_CUT_SHORT = "(Your last turn was ended early. Go on with it only if this message asks you to.)"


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


def _is_command(question: Question) -> bool:
    return question.text.partition(" ")[0] in CHAT_COMMANDS


class Chat:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.journal = run.journal

    def answer(self, question: Question) -> str:
        if _is_command(question):
            command, _, argument = question.text.partition(" ")
            return str(getattr(self, f"_{command[1:]}")(argument.strip()))
        if not self.journal.since(Question, kind=Prompt):
            self.agent.say(f"{self._opening()}\n{question.text}".strip())
        if "title" not in self.journal.state.facts:
            self.journal.append(Chosen("title", question.text.partition("\n")[0][:120]))
        stop = self.agent.run(effort=question.effort)
        if stop.kind == "turn_limit":
            return f"The model used its {self.run.settings.max_turns} turns. Tell it to go on, if it should."
        return stop.text

    def _opening(self) -> str:
        """What the model must know before the message."""
        if not self.journal.last(Prompt):
            return prompts.tagged("repository", brief.render(self.run.brief))
        said = [event for event in self.journal.events if isinstance(event, Question | Answer)]
        sequels = [after for event, after in pairwise(said) if isinstance(event, Question) and not _is_command(event)]
        return "" if isinstance(sequels[-1], Answer) else _CUT_SHORT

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
        if not self.run.patch:
            return "Nothing has changed yet."
        self.journal.append(judgement := self.crucible.judge(self.run.patch))
        lines = [f"- failed before, passes now: `{name}`" for name in judgement.fixed]
        lines += [f"- broken: `{name}`" for name in judgement.broken]
        lines += [f"- finding: {finding.path} {finding.text}" for finding in judgement.findings]
        return "\n".join([f"**{judgement.status}**", "", *lines[:40]])

    def _compact(self, _: str) -> str:
        self.agent.compact()
        return "The conversation is as short as it can be made."

    def _apply(self, _: str) -> str:
        """Merge what is new since the last time into the user's files as they are now: all of it, or nothing."""
        checkout, applied = self.run.checkout, self.journal.last(Applied)
        home = git.Repo(files.whole_checkout(Path(self.run.request.repo)).tree, checkout.git_dir)
        before, ours = (
            checkout.tree_of(self.run.patch_at(applied) if applied else b""),
            checkout.tree_of(self.run.patch),
        )
        touched = git.names(checkout.git("diff-tree", "-r", "-z", "--name-only", before, ours))
        modes = {name: status.st_mode for name, status in files.present(home, touched)}
        common, theirs = checkout.commit(before), checkout.snapshot(home.tree, list(modes))
        sides = (checkout.commit(tree, common) for tree in (theirs, ours))
        merged, *conflicts = git.names(
            checkout.git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides, ok=(0, 1))
        )
        if conflicts:
            raise Refusal(
                f"The change conflicts with your own {', '.join(conflicts)}, so nothing was applied. See /diff."
            )
        if change := checkout.between(theirs, merged):
            home.git("apply", "--whitespace=nowarn", stdin=change)
            _keep_permissions(home, modes)
        self.journal.append(Applied())
        return "The change is in your checkout, uncommitted." if change else "There is nothing new to apply."

    @cached_property
    def crucible(self) -> Crucible:
        return self.run.crucible([])

    @cached_property
    def agent(self) -> Agent:
        run = self.run
        tools = [tool for tool in run.tools(self.crucible) if tool.name != FINISH]
        return Agent(self.journal, run.model, prompts.CHAT, tools, run.settings, after_change=run.record_change)


def _keep_permissions(home: git.Repo, modes: dict[str, int]) -> None:
    """Git writes each file anew, and knows no more of its permissions than whether it runs."""
    for name, status in files.present(home, modes):
        if stat.S_ISREG(status.st_mode) and stat.S_ISREG(mode := modes[name]):
            if (mode ^ status.st_mode) & stat.S_IXUSR:
                mode = mode & ~0o111 if mode & stat.S_IXUSR else mode | (mode & 0o444) >> 2
            (home.tree / name).chmod(stat.S_IMODE(mode))
