"""Single calls that judge: the project's AI policy, and the second opinion on a patch. Doubt goes to a person."""

from typing import Literal, TypeVar

import msgspec

from dispatches.meter import OverBudget
from opensrcer.agent.model import Model
from opensrcer.code.policy import Passage
from opensrcer.errors import Refusal
from opensrcer.events.evidence import Finding, Review
from opensrcer.events.work import IssueRead, PolicyRead
from opensrcer.workflow import prompts
from opensrcer.workflow.run import Run

T = TypeVar("T")
UNREVIEWED = "unreviewed"
_LONGEST_PATCH = 150_000
_LONGEST_POLICY = 20_000


class _Stance(msgspec.Struct):
    stance: Literal["none", "allowed", "disclose", "person", "ban", "unclear"]
    reason: str = ""


class _Concern(msgspec.Struct):
    text: str
    kind: str = "fit"
    path: str | None = None


class _Opinion(msgspec.Struct):
    findings: list[_Concern]
    summary: str = ""


def read_policy(run: Run, passages: list[Passage]) -> PolicyRead:
    if not passages:
        return PolicyRead("none")
    text = "\n\n".join(f"{passage.path}:{passage.line}\n{passage.text}" for passage in passages)
    reply = run.model.ask(prompts.POLICY, prompts.tagged("repository", text[:_LONGEST_POLICY]), "policy", 2048)
    found, place = _parsed(reply, _Stance), f"{passages[0].path}:{passages[0].line}"
    if found is None or (len(text) > _LONGEST_POLICY and found.stance != "ban"):
        return PolicyRead("unclear", f"It could not be read for certain. See {place}.")
    return PolicyRead(found.stance, found.reason if passages[0].path in found.reason else f"{found.reason} ({place})")


def review(run: Run, issue: IssueRead, tree: str) -> Review:
    patch = run.patch.decode(errors="replace")
    if len(patch) > _LONGEST_PATCH:
        return unreviewed(tree, "it is too large to review.")
    prompt = prompts.tagged("issue", f"{issue.title}\n\n{issue.text[:8000]}") + "\n" + prompts.tagged("code", patch)
    try:
        reply = Model(run.journal, run.settings, run.keys, "review").ask(prompts.REVIEW, prompt, "review", 4096)
    except (OverBudget, Refusal) as error:
        return unreviewed(tree, str(error))
    if (opinion := _parsed(reply, _Opinion)) is None:
        return unreviewed(tree, "the reviewer's reply could not be read.")
    findings = [Finding("security" if c.kind == "security" else "fit", c.text, c.path or "") for c in opinion.findings]
    return Review(tree, opinion.summary, findings)


def unreviewed(tree: str, why: str) -> Review:
    return Review(tree, "No second opinion.", [Finding(UNREVIEWED, f"The change has had no second opinion: {why}")])


def _parsed(reply: str, shape: type[T]) -> T | None:
    """Models often put a fence or a sentence around the object."""
    try:
        return msgspec.json.decode(reply[reply.find("{") : reply.rfind("}") + 1], type=shape)
    except msgspec.DecodeError:
        return None
