"""Rewrites gmmenum/enumeration/shortfalls.py: how far each stage of a draw's search falls short of the whole search."""

from pathlib import Path

import numpy as np
from common import parser, run_cases
from varied_data import draw

from gmmenum.enumeration.blrt import ruggedness
from gmmenum.enumeration.draws import FULL, Bootstrap
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec

TARGET = Path(__file__).parents[1] / "gmmenum/enumeration/shortfalls.py"
HEADER = '''"""For each stage of a draw's search: how often, and how far, its ratio falls short of the whole search's.

Written by benchmarks/shortfalls.py.
"""

'''
N_DRAWS = 8
NEGLIGIBLE = 0.2  # of the likelihood ratio


def ratios(case):
    """The kind of model, and each draw's ratio after each stage."""
    kind, seed = case
    rng = np.random.default_rng([7, kind, seed])
    n_classes, n_covariates = 1 + seed % 2, [0, 1, 2 + seed // 2 % 3, seed // 2 % 2][kind]
    vary = ("means", "residuals") if kind == 3 else ("means", "covariance") if seed % 5 == 0 else ("means",)
    data = draw(rng, int(rng.choice([200, 400, 1000])), 5, n_classes, n_covariates, rng.uniform(2.5, 4))
    model = "gp" if n_covariates else "u"
    enumeration = Enumeration(data, Settings(Spec(vary=vary), (model,), 1, n_classes + 1, 64, 0), Workers(), None, True)
    enumeration.run()
    bootstrap, found = Bootstrap(enumeration.sequences[model], n_classes + 1, 400), []
    for index in range(1, N_DRAWS + 1):
        # Effort is spent on draws that lie a little below the observed ratio.
        bootstrap.lr = 1e3
        bootstrap.lr = bootstrap.screen(index).lr + 3
        each = bootstrap.screen(index)
        stages = [each.lr]
        for _ in range(FULL):
            bootstrap.lr = each.lr + 3
            stages.append(bootstrap.search_further(each).lr)
        found.append(stages)
    return ruggedness(bootstrap.problem), found


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", type=int, default=60, help="for each kind of model")
    options = arguments.parse_args()
    by_kind = {}
    for kind, found in run_cases(
        "shortfalls", ratios, [(kind, seed) for kind in range(4) for seed in range(options.sets)], options
    ):
        by_kind.setdefault(kind, []).extend(found)
    lines = ["SHORTFALLS = {"]
    for kind, found in by_kind.items():
        gaps = np.array(
            [[stages[-1] - ratio for ratio in stages[:-1]] for stages in found if np.isfinite(stages).all()]
        )
        short = gaps > NEGLIGIBLE
        # One imagined shortfall of 2 keeps a stage that happened to have none from being trusted wholly.
        chances, means = (short.sum(axis=0) + 1) / len(gaps), ((gaps * short).sum(axis=0) + 2) / (short.sum(axis=0) + 1)
        lines.append(f'    "{kind}": [{[*chances.round(3).tolist(), 0]}, {[*means.round(1).tolist(), 1]}],')
    TARGET.write_text(HEADER + "\n".join([*lines, "}"]) + "\n")
