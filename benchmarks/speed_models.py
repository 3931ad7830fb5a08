"""The cost of other shapes, designs and outcome families."""

from functools import partial

from kinds import DESIGNS, FAMILIES, can_be_lcga, design_of, is_integrated
from timing import Row, timed

import gmmenum
from gmmenum.montecarlo.generate import request_for

# Each density once, and the dearest count.
WITH_QUADRATURE = ("floor", "ordinal", "Poisson", "zero-inflated negative binomial")


def additions(bench):
    """From Python, since at N = 500 starting the command would hide any difference."""

    def against_linear(kind, n):
        design, table = design_of(kind), bench.table_of(kind, n)
        request = {name: value for name, value in vars(request_for(design)).items() if value}
        linear = {"waves": "y1..y5", "covariates": [each.name for each in design.covariates]}
        if design.personal_times:
            table["wave"], linear = table.groupby("id").cumcount(), request | {"time": "wave"}

        def seconds(options):
            fit = partial(gmmenum.fit, table, check=False, draws=0, starts=16 if bench.quick else 400, **options)
            return min(timed(fit) for _ in range(3 if n < 1000 else 1))

        return seconds(request | design.options) / seconds(linear)

    for kind in (kind for kind in DESIGNS if "GP-GMM" not in kind):
        for n in 500, 50_000:
            yield Row(f"{kind}, N = {n:,}, against linear, no BLRT", "3", partial(against_linear, kind, n))


def families(bench):
    def units(kind, random, *words):
        return bench.units([*bench.of_kind(kind, random=random), *words])

    def growth_with_n(kind, random):
        return bench.ratio(*([*bench.of_kind(kind, n, random), "--draws", 0] for n in (10_000, 1000)))

    models = [(kind, "none") for kind in FAMILIES if can_be_lcga(kind)]
    models += [(kind, None) for kind in FAMILIES if kind in WITH_QUADRATURE or not is_integrated(kind)]
    for kind, random in models:
        label = f"{kind}, {'LCGA' if random else 'random intercept and slope'}"
        without, with_it = ("3", "15") if is_integrated(kind) and not random else ("0.5", "2")
        yield Row(f"{label}, no BLRT, in units", without, partial(units, kind, random, "--draws", 0))
        yield Row(f"{label}, with the BLRT, in units", with_it, partial(units, kind, random))
    for label, model in ("skew-t", ("skew-t", None)), ("Poisson, random intercept", ("Poisson", "intercept")):
        yield Row(f"{label}: N = 10,000 against 1,000", "10", partial(growth_with_n, *model))
