"""A worker that starts children which try to outlast it, and then does as its supplies say."""

import subprocess
import time

from dispatches import log, spare
from dispatches.events import Ending, Settled

CHILDREN = """
nohup sleep 600 >/dev/null 2>&1 & echo $!
setsid sh -c 'echo $$; exec sleep 600' &
(sh -c 'echo $$; exec sleep 600' &)
sh -c 'trap "" TERM HUP INT; echo $$; exec sleep 600' &
"""


def work(path, supplies):
    shell = subprocess.Popen(CHILDREN, shell=True, stdout=subprocess.PIPE, start_new_session=True)
    path.with_suffix(".draft").write_bytes(b"".join(shell.stdout.readline() for _ in range(4)))
    path.with_suffix(".draft").rename(path.with_suffix(".pids"))
    if supplies == b"finish":
        return log.append(path, Ending("ready", ""))
    if supplies == b"overspend":
        log.append(path, Settled("1", 5, 5))
    return time.sleep(600)


if __name__ == "__main__":
    spare.serve(work, lambda path: path.with_suffix(".cleaned").touch())
