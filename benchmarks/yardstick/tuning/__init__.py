"""The families that the default agent's constants may be tuned on."""

from benchmarks.yardstick.tasks import Family
from benchmarks.yardstick.tuning import bandits, continuous, control, exploring, hidden, planning

TUNING = (
    Family(planning.random_mdp, 20_000, may_thin=True),
    Family(planning.late_bill, 30_000),
    Family(planning.stock, 20_000),
    Family(exploring.chain, 20_000),
    Family(exploring.rooms, 30_000),
    Family(exploring.kiln, 20_000),
    Family(control.set_point, 20_000),
    Family(control.tank, 20_000, may_thin=True),
    Family(control.balance, 20_000),
    Family(bandits.contexts, 10_000, may_thin=True),
    Family(bandits.rare_events, 30_000),
    Family(bandits.switches, 20_000),
)
CONTINUOUS = (
    Family(continuous.valves, 20_000),
    Family(continuous.throttle, 20_000),
    Family(continuous.dose, 10_000),
    Family(continuous.blend, 10_000),
)
HIDDEN = (
    Family(hidden.dead_time, 20_000),
    Family(hidden.position_only, 15_000),
    Family(hidden.noisy_sensor, 15_000),
    Family(hidden.cue, 15_000),
)
