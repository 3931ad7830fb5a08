"""Run the paper's studies and the tests of why ours differ, or resume them, and write docs/studies/.

docs/reproduction.md sums up what this writes.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser
from paper_assumptions import ranking, tried
from paper_figure import save_figure
from paper_variants import with_habits
from paper_verdicts import DIFFERS, changes, run_of, verdicts
from tabulate import tabulate

from gmmenum.enumeration.criteria import MAIN
from gmmenum.montecarlo.outcome import BETWEEN, read_outcome
from gmmenum.montecarlo.store import STORE_NAME
from gmmenum.report.folder import Folder
from gmmenum.report.simulation import save_outcome

ROOT = Path(__file__).parents[1]
TARGET = ROOT / "docs/studies"
KEPT = ("summary.md", "summary.csv", "anova.csv", "figure.png")
INTRODUCTION = """# Every finding of the paper beside ours

`benchmarks/reproduce.py` writes this page, and [Reproducing the paper](../reproduction.md) explains it. Rates are in
percent correct. The interval is our own 95% Monte Carlo interval, of a statement's first figure or of the gap between
its first two."""


def table(rows, headers):
    return tabulate(rows, headers, "github", disable_numparse=True)


def findings_table(found):
    def row(each):
        digits = 3 if "η²" in each.finding or each.paper else 1
        verdict = each.verdict
        if verdict == DIFFERS:
            causes = ["GP and DE are alike"] if each.ranks_de else each.causes
            verdict = f"**differs**: {'; '.join(causes) or 'no tested cause'}"
        bounds = " to ".join(f"{bound:z.{digits}f}" for bound in each.interval)
        return [
            each.finding,
            *[f"{each.paper or 0:.3f}"] * bool(each.paper),
            each.text,
            bounds,
            each.elsewhere,
            verdict,
        ]

    first = ["Effect", "Paper's η²"] if found[0].paper else ["The paper finds"]
    return table(map(row, found), [*first, "Ours", "Interval", "Over the assumed values", ""])


def habits_table(changed_runs, run):
    rows = []
    for habit, changed in changed_runs.items():
        gains = 100 * (changed - run[:, :, :, : changed.shape[3]])
        for label, models in ("U", [0]), ("GP and DE", [1, 2]):
            by_set = gains[..., models, :].mean(axis=(4, 5)).reshape(-1, len(MAIN)).T
            cells = [f"{each.mean():+z.1f} ({each.std() / len(each) ** 0.5:.1f})" for each in by_set]
            rows += [[habit, label, *("" if "nan" in cell else cell for cell in cells)]] * bool(np.nansum(by_set**2))
    return table(rows, ["Change in percent correct (error), with", "Model", *map(str.upper, MAIN)])


def by_model(replications, values):
    return replications.assign(value=values).pivot(index=[*BETWEEN, "replication", "vary"], columns="model")["value"]


def likelihood_ratios(replications, count):
    return by_model(replications, 2 * (replications[f"loglik_{count}"] - replications[f"loglik_{count - 1}"]))


def alike_table(replications):
    rows = []
    for count in 2, 3:
        ratios = likelihood_ratios(replications, count).astype(float)
        gaps = (ratios["de"] - ratios["gp"]).abs()
        figures = f"{ratios['gp'].corr(ratios['de']):.4f}; {gaps.median():.3f}; {gaps.quantile(0.99):.2f}"
        rows.append([f"Ratio, {count} against {count - 1}: correlation; median gap; 99th percentile", figures])
    picks = [by_model(replications, replications[name].fillna(0)) for name in MAIN]
    same = "; ".join(f"{100 * (each['gp'] == each['de']).mean():.1f}" for each in picks)
    return table([*rows, [f"The same count, %: {'; '.join(MAIN).upper()}", same]], ["Over all data sets", ""])


def kept_outcome(study, runs):
    run, target = runs / f"study{study}", TARGET / f"study{study}"
    subprocess.run([sys.executable, "-m", "gmmenum", "simulate", "--study", str(study), "--out", run], check=True)
    save_outcome(outcome := read_outcome(run / STORE_NAME), Folder(run, KEPT))
    target.mkdir(parents=True, exist_ok=True)
    for name in KEPT:
        (target / name).write_bytes((run / name).read_bytes())
    return outcome


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=Path, default=ROOT / "build", help="holds the folders study1 and study2")
    options, parts, found, ratios = arguments.parse_args(), [INTRODUCTION], [], []
    for study in 1, 2:
        replications = kept_outcome(study, options.runs).replications
        run, habits, settings = run_of(study, replications), with_habits(study, options), tried(study, options)
        own = list(verdicts(study, run, changes(study, run, habits), settings))
        parts += [
            f"## Study {study}",
            f"[All rates](study{study}/summary.md), also as [CSV](study{study}/summary.csv) and as a "
            f"[figure](study{study}/figure.png); [the ANOVA](study{study}/anova.csv).",
            findings_table([each for each in own if each.paper]),
            findings_table([each for each in own if not each.paper]),
            "### GP-GMM against DE-GMM",
            alike_table(replications),
            "### Mplus's habits",
            habits_table(habits, run),
            "### The assumed values",
            "The distance is the root mean square gap from the paper's effect sizes for AIC, BIC and ABIC. Settings "
            "with BIC under 90 in the last column play no part in the tables above.",
            table(*ranking(study, settings)),
        ]
        found, ratios = found + own, [*ratios, likelihood_ratios(replications, 2)]
    (TARGET / "findings.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    save_figure([each for each in found if each.paper], pd.concat(ratios), TARGET / "agreement.png")
    kinds = ("effect sizes" if each.paper else "DE against GP" if each.ranks_de else "statements" for each in found)
    tally = Counter(zip(kinds, (each.verdict for each in found), strict=True))
    print(table([[*key, count] for key, count in sorted(tally.items())], ["Findings", "Verdict", "Count"]))


if __name__ == "__main__":
    main()
