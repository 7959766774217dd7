"""One timed run, scored in the same way for every library."""

import json
import sys
import time

import numpy as np

from benchmarks.tasks import Task, final_return


class Stopwatch:
    """Start it after imports and compilation, and tell it of each episode."""

    def __init__(self, task):
        self.task, self.returns, self.steps, self.solved = task, [], 0, False
        self.start = time.process_time()

    def episode(self, total_reward, steps):
        """Returns whether to go on."""
        if not self.solved:
            self.returns.append(total_reward)
            self.steps, latest = int(steps), self.returns[-20:]
            reached = len(latest) == 20 and np.mean(latest) >= self.task.threshold
            self.solved = bool(reached) and not self.task.fixed
        return not self.solved

    def result(self):
        return {
            "seconds": time.process_time() - self.start,
            "steps": self.steps,
            "solved": self.solved,
            "final": final_return(self.returns),
        }


def serve(run):
    """Answer the request on the command line, with one `run` for each seed."""
    request = json.loads(sys.argv[1])
    task, seeds = Task(**request.pop("task")), request.pop("seeds")
    print(json.dumps([run(task, seed, **request) for seed in seeds]))
