"""python -m benchmarks [SECTION...]: measure, and rewrite those sections of the docs."""

import re
import sys
import warnings

from benchmarks import (
    bsuite_scores,
    interfaces,
    learning,
    race,
    regression,
    speed,
    tuning,
    yardstick,
)
from benchmarks.measuring import DOCS, machine

SECTIONS = {
    "steps": ("benchmarks.md", learning.steps),
    "yardstick": ("benchmarks.md", yardstick.report),
    "toy-text": ("benchmarks.md", learning.toy_text),
    "bsuite": ("benchmarks.md", bsuite_scores.report),
    "paper-agents": ("benchmarks.md", learning.paper_agents),
    "ablation": ("default-agent.md", tuning.ablation),
    "sensitivity": ("default-agent.md", tuning.sensitivity),
    "race": ("benchmarks.md", race.report),
    "speed": ("benchmarks.md", speed.report),
    "interfaces": ("benchmarks.md", interfaces.report),
    "regression": ("benchmarks.md", regression.report),
    "machine": ("benchmarks.md", machine),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if strays := set(sys.argv[1:]) - SECTIONS.keys():
        sys.exit(f"there is no section {strays.pop()}; choose from {', '.join(SECTIONS)}")
    for name in sys.argv[1:] or SECTIONS:
        page, measure = SECTIONS[name]
        text = measure()
        print(f"\n{name}\n\n{text}", flush=True)
        before, _, after = re.split(f"<!-- /?{name} -->", (DOCS / page).read_text())
        (DOCS / page).write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}")
