"""`gmmenum.relate`, which the command calls too, and what it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from gmmenum.api import Names, Numbers, load
from gmmenum.data.files import Source, read_table
from gmmenum.data.request import Request, split_list
from gmmenum.data.table import fold
from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats
from gmmenum.plain import plain
from gmmenum.report.folder import Folder
from gmmenum.report.formats import latex_file, render, to_csv, to_json
from gmmenum.report.people import People
from gmmenum.report.relations import RELATE_FILES, relations_document
from gmmenum.report.relations_frames import characteristics_frame, estimates_frame
from gmmenum.report.relations_text import paragraphs, write_up
from gmmenum.report.solution import solution_title
from gmmenum.result import Result
from gmmenum.threestep.analyse import analyse
from gmmenum.threestep.cautions import about_fit
from gmmenum.threestep.findings import Design, Findings
from gmmenum.threestep.fitted import columns_in_model, fitted_sample, read_fitted
from gmmenum.threestep.perturbation import perturbed_estimates
from gmmenum.threestep.question import Question
from gmmenum.threestep.sample import saved_sample


class Relations:
    """How the classes relate to other variables. `findings` is everything in the JSON, as typed objects."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    @property
    def table(self) -> pd.DataFrame:
        """One row for each odds ratio, mean, share, difference and overall test."""
        return estimates_frame(self.findings)

    @property
    def characteristics(self) -> pd.DataFrame:
        """One row for each variable or level in each most likely class, and in the whole sample."""
        return characteristics_frame(self.findings)

    @property
    def warnings(self) -> list[str]:
        return [each.text for each in self.findings.warnings]

    @property
    def text(self) -> str:
        """Paragraphs for a paper's methods and results."""
        return "\n\n".join(paragraphs(self.findings)) + "\n"

    def render(self, format: str = "table") -> str:
        """The command's output: table, json, csv, markdown or latex."""
        tested = self.findings.predictors or self.findings.distals
        return render(
            format,
            lambda: relations_document(self.findings),
            lambda: self.table if tested else self.characteristics,
            lambda: plain(self.findings),
        )

    def save(self, folder: str | Path) -> None:
        """Write what `--out` writes. The names differ from those of `fit`, so the two can share a folder."""
        from gmmenum.report.html import page

        document = relations_document(self.findings)
        files = {
            "relations.json": to_json(plain(self.findings)),
            "relations.csv": to_csv(self.table),
            "characteristics.csv": to_csv(self.characteristics),
            "relations.txt": self.text,
            "relations.tex": latex_file(document),
            "relations.html": page("The classes and other variables", document + write_up(self.findings)),
        }
        Folder(Path(folder), RELATE_FILES).write_all(files)

    def __str__(self) -> str:
        return self.render()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from gmmenum.report.html import fragment

        return fragment(relations_document(self.findings))


def relate(
    data: Source,
    result: Result | str | Path | None = None,
    *,
    posteriors: Names = None,
    predictors: Names = None,
    distals: Names = None,
    controls: Names = None,
    describe: Names = None,
    model: str | None = None,
    classes: int | None = None,
    method: str | None = None,
    reference: int | None = None,
    categorical: Names = None,
    continuous: Names = None,
    weight: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    id: str | None = None,
    missing: Numbers | float | Mapping[str, Numbers | float] = None,
    names: Names = None,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 1,
) -> Relations:
    """Relate fixed classes to predictors and later outcomes, allowing for misclassification.

    The classes are those of a `result` that was fitted to `data`, or those of its columns of `posteriors`. The other
    arguments are the options of `gmmenum relate`. Raises `InputError` for a fault in the call or the data.
    """
    question = Question(
        predictors=split_list(predictors),
        distals=split_list(distals),
        controls=split_list(controls),
        described=split_list(describe),
        categorical=split_list(categorical),
        continuous=split_list(continuous),
        method=None if method is None else str(method).lower(),
        reference=reference,
        seed=seed,
    )
    columns = split_list(posteriors)
    if (result is None) == (not columns):
        raise InputError(
            "Say where the classes come from: --result for a fit's folder, or --posteriors for columns of class "
            "probabilities; one and not both."
        )
    given = Request.from_arguments(
        waves=columns or question.names,  # the names by which the header is found
        covariates=question.names,
        weight=weight,
        cluster=cluster,
        strata=strata,
        id=id,
        missing=missing,
        names=names,
        sheet=sheet,
        encoding=encoding,
    )
    with threadpool_limits(1):
        if result is not None:
            analysis = (result if isinstance(result, Result) else load(result)).analysis
            return Relations(_of_solution(data, given, question, analysis, model, classes))
        if model is not None or classes is not None:
            raise InputError("--model and --classes choose a solution of a --result. Leave them out with --posteriors.")
        sample = saved_sample(read_table(data, given), given, question)
        return Relations(analyse(sample, question, _design(given), ",".join(columns)))


def _design(request: Request) -> Design:
    return Design(request.weight, request.cluster, request.strata)


def _of_solution(
    data: Source, given: Request, question: Question, analysis: Analysis, model: str | None, classes: int | None
) -> Findings:
    fit = analysis.chosen(model, classes)
    title = solution_title(fit, fit is analysis.adopted)
    if fit.classes == 1:
        raise InputError(f"There are no classes to compare in {title}. Choose two or more with --classes.")
    table, request, panel = read_fitted(data, analysis, given, question.names)
    people = People(analysis, panel)
    posteriors = people.posteriors(fit).round(8)  # as in classes.csv

    # That the fit's odd values were real says nothing of the new variables'.
    codes = (*(code for code in request.missing if fold(code) != "none"), *given.missing)
    sample = fitted_sample(table, replace(request, missing=codes), question, panel, fit, posteriors)
    tested = [each.name for option in ("--predictor", "--distal") for each in sample.variables[option]]
    circular = [name for name in columns_in_model(panel, fit.model) if name in tested]
    covariates = [each.name for each in analysis.data.covariates if fit.model != "u"]
    cautions, perturbed = about_fit(fit, covariates, circular), _perturbed(people, fit)
    return analyse(sample, question, _design(request), title, cautions, perturbed)


def _perturbed(people: People, fit: Fit) -> Iterable[Floats] | None:
    """None where the result does not hold its parameters' covariance."""
    if fit.covariance is None:
        return None
    return (people.posteriors_at(fit, each) for each in perturbed_estimates(fit, people.analysis.data.variables))
