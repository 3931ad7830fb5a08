"""A solution as an Mplus input file, with our estimates as starting values. It has never been run in Mplus."""

import textwrap
from collections.abc import Iterator
from itertools import combinations
from math import exp, lgamma, log, pi, sqrt

import numpy as np
import pandas as pd

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.model.blocks import parameter_blocks
from gmmenum.model.growth import fixed_scores
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import COUNTS

DATA_FILE = "mplus.dat"
WIDTH = 86  # Mplus reads 90 columns
MOST_GRADES = 10
Statement = tuple[str, float, str]  # with {} for the starting value; that value; the label, which makes equalities


def why_not(analysis: Analysis, fit: Fit, data: Observations | None) -> str:
    """Why there is no input file; empty where there is one."""
    spec, personal = fit.spec, not analysis.data.times
    reasons = {
        "Mplus does not estimate a transform of the outcome.": spec.transform == "estimated",
        "Mplus censors an outcome at one end only.": spec.floor is not None and spec.ceiling is not None,
        f"Mplus takes at most {MOST_GRADES} grades.": len(spec.constants.grades) > MOST_GRADES,
        "Mplus's TSCORES option gives polynomial growth at each person's own times, and this model has knots.": personal
        and bool(spec.knots),
        "Mplus's TSCORES option has no autocorrelation over each person's own times.": personal and spec.autocorrelated,
        "Mplus's TSCORES option does not go with its t and skewed distributions.": personal
        and spec.distribution in ("t", "skew-normal", "skew-t"),
        "With each person's own times, it can be written only from the data.": personal and data is None,
        "Mplus censors each wave at its most extreme value, and some waves do not reach the limit.": data is not None
        and any(
            len(np.unique(_columns(data)[data.values == limit])) <= _columns(data).max()
            for limit in (spec.floor, spec.ceiling)
            if limit is not None
        ),
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def _columns(data: Observations) -> Indices:
    """Each visit's column in a wide file."""
    return np.arange(len(data.values)) - data.firsts[data.person] if data.personal_times else data.waves


def data_file(fit: Fit, data: Observations) -> str:
    """`data` are the fitted people's, with covariates counted from the model's zero."""
    columns = _columns(data)

    def wide(values: Floats, absent: float) -> Floats:
        table = np.full((len(data), max(columns.max() + 1, data.n_waves)), absent)
        table[data.person, columns] = values
        return table

    # Mplus drops a person who lacks a predictor, so visits that did not happen get 0, which nothing reads.
    parts = [wide(fit.spec.outcome_transform.fixed(data.values), np.nan)]
    parts += [wide(data.visit_times - fit.solution().origin, 0.0)] if data.personal_times else []
    parts += [data.covariates, *(wide(each, 0.0) for each in data.time_varying.T)]
    parts += [] if data.weights is None else [data.weights]
    parts += [each + 1.0 for each in (data.clusters, data.strata) if each is not None]
    return pd.DataFrame(np.column_stack(parts)).to_csv(
        sep=" ", na_rep="*", float_format="%.10g", header=False, index=False, lineterminator="\n"
    )


def _number(value: float) -> str:
    return np.format_float_positional(value + 0.0 if abs(value) > 1e-20 else 0.0, 8, fractional=False, trim="-")


def _comment(text: str) -> str:
    """Users' names appear only here, and cannot end the comment."""
    safe = "".join(letter if letter.isascii() and letter.isprintable() and letter != "!" else "?" for letter in text)
    return textwrap.fill(safe, WIDTH, initial_indent="! ", subsequent_indent="!   ", break_on_hyphens=False)


class InputFile:
    """Variables get new names, since Mplus allows only eight plain letters."""

    def __init__(self, analysis: Analysis, fit: Fit, data: Observations | None) -> None:
        self.analysis, self.fit, self.spec, self.variables = analysis, fit, fit.spec, analysis.data.variables
        self.estimates, self.origin = fit.solution().estimates, fit.solution().origin
        self.times = np.array(analysis.data.times)
        self.n_waves = len(self.times) if len(self.times) or data is None else int(data.n_visits.max())
        self.waves, self.factors = self._names("y"), [f"f{a + 1}" for a in range(fit.spec.n_factors)]
        self.covariates = () if fit.model == "u" else self.variables.covariates
        request = analysis.request
        design = [("WEIGHT", "w", request.weight), ("CLUSTER", "psu", request.cluster)]
        self.design = [each for each in (*design, ("STRATIFICATION", "stratum", request.strata)) if each[2]]

    def _names(self, stem: str) -> list[str]:
        return [f"{stem}{j + 1}" for j in range(self.n_waves)]

    def text(self) -> str:
        lines = [*map(_comment, self._about()), "TITLE: Growth mixture model", f"DATA: FILE = {DATA_FILE};"]
        for command, statements in (
            ("VARIABLE", self._variable()),
            ("ANALYSIS", self._analysis()),
            ("MODEL", self._model()),
            ("MODEL CONSTRAINT", self._constraints()),
        ):
            body = [
                textwrap.fill(each, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
                for each in statements
            ]
            lines += [f"{command}:", *body] if body else []
        return "\n".join([*lines, "OUTPUT: TECH1;"]) + "\n"

    def _about(self) -> Iterator[str]:
        spec, fit, summary = self.spec, self.fit, self.analysis.data
        yield "UNTESTED: gmmenum wrote this file, and its authors could not run Mplus."
        yield f"The starting values are our estimates. Expect {fit.n} people and {fit.n_parameters} parameters."
        if spec.transform == "none":
            yield f"Our log-likelihood is {fit.loglik:.3f}. Mplus allows negative variances, so it may go higher."
        else:
            yield f"The outcome is the {spec.transform} of yours. Our log-likelihood has the Jacobian; Mplus's has not."
        chosen = "" if fit is self.analysis.adopted else f" --model {fit.model} --classes {fit.classes}"
        yield f"gmmenum show RESULT{chosen} --data FILE --out DIR --mplus-data"
        yield f"writes {DATA_FILE}, which has these columns:"
        if len(self.times):
            yield from (f"{new}: {old}" for new, old in zip(self.waves, self.variables.waves, strict=True))
        else:
            yield f"y1, y2, ...: each person's outcomes in order; t1, t2, ...: their times, less {self.origin:.10g}"
        cohort = self.analysis.cohort
        for at, name in enumerate(self.covariates):
            yield f"x{at + 1}: {name}, less {cohort.centre[at]:.10g}"
        for at, name in enumerate(summary.time_varying):
            yield f"z{at + 1}_1, z{at + 1}_2, ...: {name}, less {cohort.time_varying_centre[at]:.10g}"
        yield from (f"{new}: {old}" for _, new, old in self.design)
        named = ", ".join(f"{new} {old}" for new, old in zip(self.factors, spec.basis.factors, strict=True))
        yield f"The growth factors, at time {self.origin:.10g}, are {named}."

    def _variable(self) -> Iterator[str]:
        spec, every = self.spec, f"y1-y{self.n_waves}"
        times = [] if len(self.times) else self._names("t")
        predictors = [f"x{at + 1}" for at in range(len(self.covariates))]
        predictors += [name for at in range(len(self.variables.time_varying)) for name in self._names(f"z{at + 1}_")]
        yield f"NAMES = {' '.join([*self.waves, *times, *predictors, *(name for _, name, _ in self.design)])};"
        yield f"USEVARIABLES = {' '.join([*self.waves, *predictors])};"
        yield "MISSING = *;"
        yield f"CLASSES = c({self.fit.classes});"
        yield from (f"{option} = {name};" for option, name, _ in self.design)
        if times:
            yield f"TSCORES = t1-t{self.n_waves};"
        if spec.distribution == "ordinal":
            yield f"CATEGORICAL = {every} (*);"
        if spec.distribution in COUNTS:
            kind = "nb" * (spec.distribution != "poisson") + "i" * spec.zero_inflated
            yield f"COUNT = {every}{f' ({kind})' * bool(kind)};"
        if spec.floor is not None or spec.ceiling is not None:
            yield f"CENSORED = {every} ({'a' if spec.floor is None else 'b'});"

    def _analysis(self) -> Iterator[str]:
        spec, is_complex = self.spec, any(option != "WEIGHT" for option, _, _ in self.design)
        yield f"TYPE = MIXTURE{' RANDOM' * (not len(self.times))}{' COMPLEX' * is_complex};"
        yield from ("ESTIMATOR = MLR;", "STARTS = 0;")
        if spec.family.is_integrated and spec.n_random:
            yield "ALGORITHM = INTEGRATION;"
        if name := {"t": "TDISTRIBUTION", "skew-normal": "SKEWNORMAL", "skew-t": "SKEWT"}.get(spec.distribution):
            yield f"DISTRIBUTION = {name};"

    def _growth(self) -> Iterator[str]:
        spec, factors = self.spec, " ".join(self.factors)
        if not len(self.times):
            yield f"{factors} | y1-y{self.n_waves} AT t1-t{self.n_waves};"
        elif spec.knots:
            for factor, loadings in zip(self.factors, spec.basis.loadings(self.times, self.origin).T, strict=True):
                terms = (f"{wave}@{_number(each)}" for wave, each in zip(self.waves, loadings, strict=True))
                yield f"{factor} BY {' '.join(terms)};"
            yield from [] if spec.distribution == "ordinal" else [f"[y1-y{self.n_waves}@0];"]
        else:
            free = spec.growth == "free"
            scores = self.estimates["time_scores"][0] if free else self.times - self.origin
            held = fixed_scores(self.times, spec.time_origin) if free else range(self.n_waves)
            terms = (f"{wave}{'@' if j in held else '*'}{_number(scores[j])}" for j, wave in enumerate(self.waves))
            yield f"{factors} | {' '.join(terms)};"
        for a in range(spec.n_random, spec.n_factors):
            yield from (f"f{a + 1}@0;", *(f"f{b + 1} WITH f{a + 1}@0;" for b in range(a)))

    def _model(self) -> Iterator[str]:
        def written(statement: Statement) -> str:
            return f"{statement[0].replace('{}', '*' + _number(statement[1]))} ({statement[2]});"

        n_classes = self.fit.classes
        yield "%OVERALL%"
        yield from self._growth()
        # A class may only mention regressions and covariances that the overall model has.
        yield from (f"{text.replace('{}', '')};" for text, _, _ in self._statements(0) if text[0] not in "[{")
        pairs = list(combinations(range(1, self.n_waves + 1), 2)) * self.spec.autocorrelated
        yield from (f"y{i} WITH y{j};" for i, j in pairs)
        for k in range(n_classes - 1):
            yield written((f"[c#{k + 1}{{}}]", self.estimates.class_logits[k], f"l{k + 1}"))
            for at in self.variables.predicting("class") if self.covariates else []:
                effect = self.estimates["class_effects"][k, at]
                yield written((f"c#{k + 1} ON x{at + 1}{{}}", effect, f"l{k + 1}_{at + 1}"))
        for k in range(n_classes):
            yield f"%c#{k + 1}%"
            yield from map(written, self._statements(k))
            if self.spec.distribution == "ordinal":
                yield from (f"[{wave}$1@0];" for wave in self.waves)
            yield from (f"y{i} WITH y{j} (r{i}_{j}_{k + 1});" for i, j in pairs)

    def _statements(self, k: int) -> Iterator[Statement]:
        blocks = parameter_blocks(self.spec, self.variables)
        free = [(block, index, at < block.n_own) for block in blocks for at, index in enumerate(block.free)]
        for number, (block, index, own) in enumerate(free, 1):
            value = self._as_in_mplus(block.name, index, float(self.estimates[block.name][k][index]))
            yield from ((text, value, f"p{number}" + f"_{k + 1}" * own) for text in self._mentions(block.name, index))

    def _mentions(self, block: str, index: tuple[int, ...]) -> list[str]:
        """None for the parameters that are written elsewhere."""
        a, b = (index[0] + 1, index[-1] + 1) if index else (0, 0)
        every = range(1, self.n_waves + 1)
        return {
            "growth_means": [f"[f{a}{{}}]"],
            "growth_covariance": [f"f{a}{{}}" if a == b else f"f{b} WITH f{a}{{}}"],
            "residual_variances": [f"y{j}{{}}" for j in (every if self.spec.residuals == "equal" else [a])],
            "growth_effects": [f"f{a} ON x{b}{{}}"],
            "wave_effects": [f"y{a} ON x{b}{{}}"],
            "time_varying_effects": [
                f"y{j} ON z{a}_{j}{{}}" for j in (every if self.spec.time_varying_effects == "equal" else [b])
            ],
            "thresholds": [f"[y{j}${a}{{}}]" for j in every],
            "dispersion": [f"y{j}{{}}" for j in every],
            "zero_inflation": [f"[y{j}#1{{}}]" for j in every],
            "skewness": [f"{{f{a}{{}}}}"],
            "degrees_of_freedom": ["{df{}}"],
        }.get(block, [])

    def _as_in_mplus(self, block: str, index: tuple[int, ...], value: float) -> float:
        further = self.estimates.further
        if block == "zero_inflation":
            return log(max(value, 1e-7) / max(1 - value, 1e-7))
        if block == "growth_means" and "skewness" in further:
            # Mplus has the location, from which the skewing variable's own mean is not taken away.
            df = float(further["degrees_of_freedom"][0]) if "degrees_of_freedom" in further else 0
            shift = sqrt(df / pi) * exp(lgamma((df - 1) / 2) - lgamma(df / 2)) if df > 1 else sqrt(2 / pi)
            return float(value - shift * further["skewness"][0][index])
        return value

    def _constraints(self) -> Iterator[str]:
        if not self.spec.autocorrelated:
            return
        yield f"NEW(rho*{_number(self.estimates['autocorrelation'][0])});"
        for k in range(self.fit.classes):
            labels = {text.removesuffix("{}"): label for text, _, label in self._statements(k)}
            for i, j in combinations(range(self.n_waves), 2):
                lags = _number(round((self.times[j] - self.times[i]) / self.spec.constants.lag, 6))
                sds = f"SQRT({labels[self.waves[i]]}*{labels[self.waves[j]]})"
                yield f"r{i + 1}_{j + 1}_{k + 1} = {sds}*rho**{lags};"
