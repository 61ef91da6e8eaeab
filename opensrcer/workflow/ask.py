"""Questions about a repository. Its code is only read, so no sandbox is needed."""

from msgspec import structs

from dispatches.events import Ending, Settled
from opensrcer.agent import routing
from opensrcer.agent.loop import Agent
from opensrcer.agent.model import Model
from opensrcer.code import brief, files
from opensrcer.code.tools import reading_tools
from opensrcer.crucible import detect
from opensrcer.crucible.files import Files
from opensrcer.errors import Refusal
from opensrcer.events.conversation import Prompt, Reply, ToolResult
from opensrcer.events.work import Answer, Base, Briefed, Question
from opensrcer.workflow import citations, prompts
from opensrcer.workflow.run import Run

MOST_TURNS = 30


def work(run: Run) -> Ending:
    journal, request = run.journal, run.request
    if not journal.last(Base):
        run.start()
    if not journal.last(Briefed):
        # Git lists a commit sooner than the disk lists a tree.
        run.log_briefing(detect.command_of(Files.at(run.checkout, run.checkout.base)))
        run.say_where_it_starts()
    if request.text and not journal.last(Question):
        journal.append(Question(request.text))
    question = journal.last(Question)
    if question and not journal.since(Question, kind=Answer):
        return _answer(run, question)
    return Ending("answered", "Ready for a question.")


def _answer(run: Run, question: Question) -> Ending:
    journal = run.journal
    model, recorded = _model(run)
    agent = Agent(journal, model, prompts.ASK, reading_tools(run.checkout), run.settings)
    if not journal.since(Question, kind=Prompt):
        opening = "" if journal.last(Prompt) else prompts.tagged("repository", "\n".join(brief.facts(run.brief))) + "\n"
        agent.say(opening + question.text)
    turns = min(MOST_TURNS, run.settings.max_turns)
    stop = agent.run(max(1, turns - 1), question.effort)
    if stop.kind != "answered" and turns > 1:
        agent.say(prompts.LAST_TURN)
        stop = agent.run(1, question.effort)
    if stop.kind != "answered":
        return Ending("error", f"The model gave no answer in {turns} turns. Ask something narrower, or resume.")
    shown = [span for result in journal.all(ToolResult) for span in result.spans]
    cost = round(sum(settled.usd for settled in journal.since(Question, kind=Settled)), 9)
    journal.append(Answer(stop.text, citations.check(stop.text, run.checkout, shown), cost, recorded))
    return Ending("answered", "The answer is recorded." if recorded else "Answered.")


def _model(run: Run) -> tuple[Model, bool]:
    """With no key, the first question gets a recorded tour of the repository, which says that it is one."""
    answered = run.journal.last(Answer)
    if run.request.demo and answered:
        raise Refusal("The demo has one recorded answer. Ask about a repository of your own.")
    try:
        routing.check(run.settings, run.keys)
    except Refusal as missing:
        if answered or (run.journal.last(Reply) and run.journal.state.cost_usd):
            raise
        run.note(f"The answer is recorded, and no model has read your question. {missing}", warning=True)
        tour = f"recorded:tour:{_first_to_read(run)}"
        settings = structs.replace(run.settings, model=tour, base_url="", review_model="", fallback_model="")
        return Model(run.journal, settings, {}), True
    return run.model, run.request.demo


def _first_to_read(run: Run) -> str:
    """The README, whatever it is called, or else any file with text in it."""
    names = sorted(files.visible(run.checkout), key=lambda name: not name.lower().startswith("readme"))
    return next((file.path for file in files.loaded(run.checkout, names) if file.lines), "README.md")
