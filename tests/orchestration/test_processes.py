import os
import subprocess
import sys

from orchestration.processes import SERVED, stop_orphans


def test_the_parts_of_a_killed_service_are_stopped_and_another_homes_are_not(home):
    waiting = [sys.executable, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    own, other = (
        subprocess.Popen(waiting, env=os.environ | {SERVED: str(root)}, **pipes)
        for root in (home.root, home.root / "other")
    )
    assert own.stdout.readline() == other.stdout.readline()
    stop_orphans(home)
    assert (own.poll() is not None, other.poll()) == (True, None)
    for one in (own, other):
        one.kill()
        one.communicate()
