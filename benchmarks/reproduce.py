"""Run both of the paper's studies, or resume them, and write docs/reproduction.md and docs/studies/."""

import argparse
import subprocess
import sys
from pathlib import Path

import pandas as pd
from paper_findings import EFFECT_SIZES, findings
from tabulate import tabulate

from gmmenum import __version__
from gmmenum.montecarlo.outcome import read_outcome
from gmmenum.montecarlo.store import STORE_NAME
from gmmenum.report.folder import Folder
from gmmenum.report.simulation import save_outcome

ROOT = Path(__file__).parents[1]
KEPT = ("summary.md", "summary.csv", "anova.csv", "figure.png")
INTRODUCTION = """# Reproducing Hu, Leite and Gao (2017)

`python benchmarks/reproduce.py` runs both studies in full and writes this page. {count}

## What is being compared

- **The paper's Tables 1 to 4 were not available.** Only the figures and statements in the text of its Results are
  compared, and the population is rebuilt from that text.
- **Some values are assumed:** the slope variance (.03), the signs of the intercept-slope correlation and of the
  covariate's effects, the direction of the class difference in Study 2, and the 99 bootstrap draws. The
  [design files](../gmmenum/montecarlo/designs) mark every value. The signs and the slope variance were chosen by
  trying ten settings against Study 1's AIC, BIC and ABIC findings, so agreement there is calibration. LMR, BLRT and
  Study 2 are the tests.
- **We bound variances, and Mplus does not.** Ours stay non-negative, so Mplus can report a higher likelihood.
- **A class cut off by a chance covariate threshold never wins our search.** Mplus would report one if a start found it.
- **The BLRT's draws are searched as the data were.** Mplus by default searches them far less.

An effect size *agrees* when it is within .01 of the paper's, or within a quarter of it. A statement agrees when our
rates, in percent correct, bear it out as the row words it; "better" means by more than one point.
"""


def verdict(agrees):
    return "agrees" if agrees else "**differs**"


def section(study, folder):
    cells, anova = pd.read_csv(folder / "summary.csv"), pd.read_csv(folder / "anova.csv")
    ours = anova.set_index(["criterion", "effect"])["generalized_eta2"]
    sizes = [
        [
            criterion.upper(),
            effect,
            f"{paper:.3f}",
            f"{ours[criterion, effect]:.3f}",
            abs(ours[criterion, effect] - paper) <= max(0.01, paper / 4),
        ]
        for criterion, effects in EFFECT_SIZES[study].items()
        for effect, paper in effects.items()
    ]
    claims = [list(each) for each in findings(study, cells, ours)]
    tables = [
        tabulate([[*row[:-1], verdict(row[-1])] for row in rows], headers, "github", disable_numparse=True)
        for rows, headers in (
            (sizes, ["Criterion", "Effect", "Paper's η²", "Ours", ""]),
            (claims, ["The paper finds", "Ours", ""]),
        )
    ]
    links = f"Measured with gmmenum {(folder / 'version.txt').read_text().strip()}. "
    links += f"[All rates](studies/study{study}/summary.md), also as [CSV](studies/study{study}/summary.csv) and as a "
    links += f"[figure](studies/study{study}/figure.png); [the ANOVA](studies/study{study}/anova.csv)."
    return "\n\n".join([f"## Study {study}", links, *tables]), [row[-1] for row in sizes], [row[-1] for row in claims]


def keep(run, target):
    save_outcome(read_outcome(run / STORE_NAME), Folder(run, KEPT))
    target.mkdir(parents=True, exist_ok=True)
    (target / "version.txt").write_text(f"{__version__}\n")
    for name in KEPT:
        (target / name).write_bytes((run / name).read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=Path, default=ROOT / "build", help="where the folders study1 and study2 are kept"
    )
    parser.add_argument("--no-run", action="store_true", help="use those folders as they are")
    parser.add_argument("--study", type=int, choices=(1, 2), help="only this one; the other's figures are kept")
    options = parser.parse_args()
    sections = []
    for study in 1, 2:
        run, target = options.runs / f"study{study}", ROOT / f"docs/studies/study{study}"
        if options.study in (None, study):
            command = [sys.executable, "-m", "gmmenum", "simulate", "--study", str(study), "--out", run]
            if not options.no_run:
                subprocess.run(command, check=True)
            keep(run, target)
        sections.append(section(study, target))
    sizes, claims = ([each for part in sections for each in part[column]] for column in (1, 2))
    count = f"Of the paper's {len(sizes)} effect sizes, {sum(sizes)} agree with ours;\n"
    count += f"of its {len(claims)} statements, {sum(claims)} do."
    text = "\n".join([INTRODUCTION.format(count=count), *(f"{part[0]}\n" for part in sections)])
    (ROOT / "docs/reproduction.md").write_text(text, "utf-8")
