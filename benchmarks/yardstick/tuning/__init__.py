"""The families that the default agent's constants may be tuned on."""

from benchmarks.yardstick.tasks import Family
from benchmarks.yardstick.tuning import bandits, control, exploring, planning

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
