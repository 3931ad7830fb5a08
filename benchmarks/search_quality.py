"""How often the default search comes within 0.02 of a 5,000-start search."""

from common import parser, run_cases
from tabulate import tabulate
from varied_data import varied

from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import MODELS


def compare(seed):
    """For each fit: its model, whether it has a class too many, whether it was reached, and the better one's flags."""
    data, spec, n_classes = varied(seed)
    default, thorough = (
        Enumeration(
            data, Settings(spec, MODELS, 2, n_classes + 1, draws=0, **search), Workers(), verdict_only=True
        ).run()
        for search in ({}, {"starts": 5000, "seed": 2})
    )
    return [
        (ours.model, ours.classes > n_classes, ours.loglik > best.loglik - 0.02, best.flags)
        for ours, best in zip(default, thorough, strict=True)
    ]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", type=int, default=200)
    options = arguments.parse_args()
    # The search was tuned on other seeds.
    fits = [fit for each in run_cases("search", compare, range(2000, 2000 + options.sets), options) for fit in each]
    table = []
    for label, too_many in ("Two classes up to the true count", False), ("One class too many", True):
        chosen = [fit for fit in fits if fit[1] == too_many]
        groups = [[fit[2] for fit in chosen if fit[0] in models] for models in (*([each] for each in MODELS), MODELS)]
        separated = sum(not fit[2] and "separated_class" in fit[3] for fit in chosen)
        table.append([label, *(f"{sum(each)}/{len(each)} ({sum(each) / len(each):.1%})" for each in groups), separated])
    print(tabulate(table, ["Fits", "U", "GP", "DE", "All", "Misses at a separated class"], "github"))
