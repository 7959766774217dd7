"""The families that nothing is tuned on. They show how the default agent does on a new task."""

from benchmarks.yardstick.held_out import machines, operations, processes
from benchmarks.yardstick.tasks import Family

HELD_OUT = (
    Family(operations.admission, 30_000),
    Family(operations.replacement, 20_000, may_thin=True),
    Family(operations.storage, 30_000),
    Family(machines.courier, 30_000),
    Family(machines.rover, 30_000),
    Family(machines.vibration, 20_000),
    Family(processes.furnace, 20_000),
    Family(processes.conveyor, 15_000),
    Family(processes.swell, 20_000),
)
