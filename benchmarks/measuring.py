"""Clocks, child processes and verdicts."""

import contextlib
import json
import os
import platform
import re
import subprocess
import time
from pathlib import Path

from twinsense.experiments.summary import versions

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PEERS_PYTHON = ROOT / ".peers" / "bin" / "python"


def cpu_seconds(action, repeats=1):
    """The least that any of the repeats took."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes():
    """Of this process. Not ru_maxrss, which starts at the parent's size."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@contextlib.contextmanager
def one_core():
    """Keep this thread, and all that it starts, on the core that a child would get."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def child(*command, cores=1, **environment):
    """Run a process on this many cores. Returns its seconds by the wall clock, and its output."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    result = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | environment,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    if result.returncode:
        raise RuntimeError(result.stderr[-2000:])
    return time.perf_counter() - start, result


def peer(module, **request):
    """Ask a module of `peers` for runs. Returns its answer, and the whole process's seconds."""
    seconds, result = child(PEERS_PYTHON, "-m", f"benchmarks.peers.{module}", json.dumps(request))
    return json.loads(result.stdout.splitlines()[-1]), seconds


def met(condition):
    return "yes" if condition else "**no**"


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores. {versions()}"
