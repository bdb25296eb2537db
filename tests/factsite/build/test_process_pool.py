"""The build forks workers only from a single-threaded process."""

import subprocess
import sys

import pytest

RUNS_IN_PARENT_SCRIPT = """
import _thread, os, sys, time
from factsite.build.process_pool import map_in_processes
os.process_cpu_count = lambda: 2
if sys.argv[1] == "True":
    _thread.start_new_thread(time.sleep, (60,))
print(os.getpid() in map_in_processes(lambda _: os.getpid(), list(map(str, range(30)))).values())
"""


@pytest.mark.parametrize("has_thread", [False, True])
def test_thread_unknown_to_threading_module_prevents_fork(has_thread):
    command = [sys.executable, "-W", "always", "-c", RUNS_IN_PARENT_SCRIPT, str(has_thread)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == (f"{has_thread}\n", "")
