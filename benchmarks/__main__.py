"""python -m benchmarks [SECTION...]: measure, and rewrite those sections of the docs."""

import re
import sys
import warnings

from benchmarks import interfaces, learning, race, regression, speed
from benchmarks.measuring import DOCS, machine

SECTIONS = {
    "steps": ("benchmarks.md", learning.steps),
    "held-out": ("benchmarks.md", learning.held_out),
    "paper-agents": ("benchmarks.md", learning.paper_agents),
    "ablation": ("default-agent.md", learning.ablation),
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
