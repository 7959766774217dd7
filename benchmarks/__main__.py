"""python -m benchmarks [SECTION...]: measure, and rewrite those sections of the docs."""

import argparse
import warnings

from benchmarks import (
    bsuite_scores,
    continuous,
    export,
    headlines,
    interfaces,
    learning,
    logs,
    pages,
    race,
    regression,
    speed,
    starts,
    worth,
    yardstick,
)
from benchmarks.measuring import machine

SECTIONS = {
    "steps": ("benchmarks.md", learning.steps),
    "continuous": ("benchmarks.md", continuous.report),
    "starts": ("benchmarks.md", starts.report),
    "yardstick": ("benchmarks.md", yardstick.report),
    "toy-text": ("benchmarks.md", learning.toy_text),
    "bsuite": ("benchmarks.md", bsuite_scores.report),
    "paper-agents": ("benchmarks.md", learning.paper_agents),
    "ablation": (worth.PAGE, worth.ablation),
    "own-tasks": (worth.PAGE, worth.own_tasks),
    "networks-ablation": (worth.PAGE, worth.networks_ablation),
    "sensitivity": (worth.PAGE, worth.sensitivity),
    "race": ("benchmarks.md", race.report),
    "speed": ("benchmarks.md", speed.report),
    "interfaces": ("benchmarks.md", interfaces.report),
    "logs": ("logs.md", logs.report),
    "export": ("export.md", export.report),
    "regression": ("benchmarks.md", regression.report),
    "machine": ("benchmarks.md", machine),
    "readme": ("../README.md", headlines.report),
}
PARTS = {
    "continuous": continuous.ROWS,
    "starts": starts.ROWS,
    "race": race.TASKS,
    "ablation": worth.TABLES_PARTS,
    "own-tasks": worth.OWN_TASKS,
    "networks-ablation": worth.NETWORKS_PARTS,
    "sensitivity": [*worth.FAMILIES, *worth.GROUPS],
}
"""The sections that can be measured in part, and the names of their parts."""


def request():
    """The sections to measure, and the options to measure them with."""
    parser = argparse.ArgumentParser("python -m benchmarks", argument_default=argparse.SUPPRESS)
    parser.add_argument("sections", nargs="*", default=[], help=", ".join(SECTIONS))
    parser.add_argument("--only", nargs="+", metavar="ROW", help="keep the other rows as they are")
    parser.add_argument("--seeds", type=int, help="how many for each row of ours")
    parser.add_argument("--keep-peers", action="store_true", help="in the race, run only ours")
    options = vars(parser.parse_args())
    names = options.pop("sections") or list(SECTIONS)
    if strays := set(names) - SECTIONS.keys():
        parser.error(f"there is no section {strays.pop()}; choose from {', '.join(SECTIONS)}")
    if options and (len(names) > 1 or names[0] not in PARTS):
        parser.error(f"options need one section, of {', '.join(PARTS)}")
    if strays := set(options.get("only", ())) - set(PARTS.get(names[0], ())):
        parser.error(f"there is no row {strays.pop()}; choose from {', '.join(PARTS[names[0]])}")
    if "keep_peers" in options and names != ["race"]:
        parser.error("--keep-peers is for the race")
    if options.get("seeds", 1) < 1:
        parser.error("--seeds must be 1 or more")
    return names, options


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names, options = request()
    for name in names:
        page, measure = SECTIONS[name]
        text = measure(**options)
        print(f"\n{name}\n\n{text}", flush=True)
        pages.write(page, name, text)
