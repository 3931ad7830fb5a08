"""Reading new people as an earlier analysis read its own."""

from gmmenum.data.files import Source, read_table
from gmmenum.data.panel import Panel, build_panel
from gmmenum.data.request import Request
from gmmenum.data.summary import Sources, Summary
from gmmenum.data.table import fold


def read_new_people(source: Source, fitted: Request, summary: Summary, **options: object) -> Panel:
    """`options` are the new file's own id, missing, names, sheet and encoding."""
    sources = summary.sources or Sources([wave.name for wave in summary.waves], [], [], [])
    given = Request.from_arguments(waves=sources.outcomes, **options)
    covariates = tuple(each.name for each in summary.covariates)
    varying = [name for names in sources.time_varying for name in names]
    columns = ["", fitted.outcome, fitted.time, *sources.outcomes, *sources.times, *covariates, *varying]
    needed = {fold(name or "") for name in columns}
    request = Request(
        waves=() if fitted.is_long else tuple(sources.outcomes),
        times=() if fitted.is_long else tuple(sources.times or map(repr, summary.times)),
        outcome=fitted.outcome,
        time=fitted.time,
        id=given.id or fitted.id,
        covariates=covariates,
        time_varying=fitted.time_varying,
        time_unit=fitted.time_unit,
        missing=(*(code for code in fitted.missing if fold(code.rpartition("=")[0]) in needed), *given.missing),
        names=given.names,
        sheet=given.sheet,
        encoding=given.encoding,
    )
    return build_panel(read_table(source, request, fitted), request, summary)
