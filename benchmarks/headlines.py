"""The README's figures. They are copied from the stored tables, so this measures nothing."""

from benchmarks import race, tasks
from benchmarks.pages import number, stored_rows, stored_tables
from twinsense.experiments.markdown import table

RACES = [
    tasks.ACROBOT,
    tasks.NOISY_ACROBOT,
    tasks.CART_POLE,
    tasks.MOUNTAIN_CAR,
    tasks.LANDER,
    tasks.PENDULUM,
]
FIRST_COST = "cost / PI's, in the first 3,000 steps; frozen"
TARGETS = {
    "continuous": {"hopper": None, "cheetah": None, "heater": None},
    "starts": {"load": FIRST_COST, "log": FIRST_COST},
}
"""The rows to copy, and what to call their first two figures if the stored words will not do."""


def best_peer(outcomes, column):
    """One that gave up comes after any that did not."""
    cells = {name: row[column] for name, row in outcomes.items() if not name.startswith(race.OURS)}
    name = min(cells, key=lambda name: (race.UNSOLVED in cells[name], number(cells[name])))
    return f"{cells[name]} ({name})"


def races():
    results = race.stored()
    return [
        {
            "To solve": task.label,
            "Steps": results[task][race.OURS]["Steps"],
            "A peer's fewest": best_peer(results[task], "Steps"),
            "CPU s": results[task][race.OURS]["CPU s"],
            "A peer's least": best_peer(results[task], "CPU s"),
        }
        for task in RACES
    ]


def targets():
    return [
        {
            "Task": row["Task"],
            "Measure": wanted[name] or row["Measure"],
            "Ours": "; ".join(row["Median"].split("; ")[:2]),
            "Peers": row.get("Peer", "") if row["Measure"] == "return" else "",
        }
        for section, wanted in TARGETS.items()
        for row in stored_rows(section)
        if (name := row["Row"].strip("`")) in wanted
    ]


def held_out():
    *families, overall = next(rows for rows in stored_tables("yardstick") if "Held out" in rows[0])
    return (
        f"On {len(families)} families of generated tasks that it was never tuned on, it scores "
        f"{overall['Frozen']}, where random is 0 and the optimum 1."
    )


def report():
    return "\n\n".join([*(table(rows) for rows in (races(), targets()) if rows), held_out()])
