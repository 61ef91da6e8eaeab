"""One run. It starts from its log alone, and ends by saying how it is to close."""

import errno
import os
import traceback
from pathlib import Path

import msgspec

from dispatches import catalog, queue
from dispatches.events import Ending
from dispatches.meter import OverBudget
from opensrcer.agent.approvals import Waiting
from opensrcer.errors import Outage, Refusal
from opensrcer.events.work import Note
from opensrcer.forge.protocol import Blocked
from opensrcer.workflow import ask, chat, fix
from opensrcer.workflow.run import Run
from opensrcer.workflow.supplies import Supplies

JOBS = {"fix": fix.work, "ask": ask.work, "chat": chat.work}
MOST_OUTAGES = 40


def work(path: Path, data: bytes) -> None:
    supplies = msgspec.json.decode(data, type=Supplies)
    os.environ.clear()
    os.environ.update(supplies.env)
    run = Run(path, supplies)
    if run.journal.state.ending is None:
        # The keeper ends what is still running, and the daemon deletes the trees.
        run.journal.append(_ending(run))


def _ending(run: Run) -> Ending:
    try:
        return JOBS[run.request.kind](run)
    except Waiting:
        return Ending(None, "A tool call waits for your approval.", "waiting")
    except OverBudget as error:
        return Ending("over_budget", f"The budget is used up: {error}.")
    except Blocked as error:
        return Ending("blocked", str(error))
    except Outage as error:
        paused = Ending(None, f"{queue.PAUSED}. {error}", "queued")
        return paused if _should_pause(run) else Ending("error", str(error))
    except Refusal as error:
        return Ending("error", str(error))
    except Exception as error:  # noqa: BLE001 (the boundary: nothing may go unreported)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Ending("error", "The disk is full. Free some room, with `opensrcer gc --all` for one, and resume.")
        run.journal.append(Note(traceback.format_exc()))
        return Ending("crashed", f"A fault in opensrcer: {error!r}. The log has the traceback.")


def _should_pause(run: Run) -> bool:
    """A lone dispatch says at once that it has failed. With more to come, the queue waits rather than fail them all."""
    state = run.journal.state
    if state.urgent or state.outages >= MOST_OUTAGES:
        return False
    others = (other for other in catalog.survey(run.home.logs)[0] if other.id != state.id)
    return bool(state.batch or state.outages) or any(o.status == "queued" and o.lane == state.lane for o in others)
