"""gmmenum's speed beside its targets, as ratios to yardsticks measured on the same machine.

The unit is one OpenMx start. It needs Linux; R with OpenMx, jsonlite, flexmix, ordinal and lme4; and the folder that
holds openmx_gmm.R and reference/. Only the part `check` runs the check. Timings are kept only with --saved.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from subprocess import CalledProcessError

from common import SHARED, add_rows_option, parser, picked, run_cases, show
from speed_commands import check, reading, relate, released, scaling, shapes, whole
from speed_models import additions, families
from speed_starts import openmx, peers, starts
from timing import Bench

from gmmenum import core

PARTS = {
    part.__name__: part
    for part in (starts, peers, whole, released, scaling, reading, shapes, additions, families, check, relate)
}


def measured(name, row, options, bench):
    case, path = (name, row.label, bench.unit, bench.quick), options.saved or bench.folder / "timings"
    try:
        (result,) = run_cases("speed", lambda _: row.measure(), [case], options, path)
    except CalledProcessError as error:
        return f"failed: {error.cmd}"
    return result if isinstance(result, str) else f"{result:,.{0 if result >= 100 else 2}f}"


def main():
    arguments = parser(__doc__)
    add_rows_option(arguments)
    arguments.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    arguments.add_argument("--shared", type=Path, default=SHARED)
    arguments.add_argument("--unit", type=float, help="the unit's seconds, if they are known")
    arguments.add_argument("--released", type=Path, help="the Python of an environment that has the released gmmenum")
    arguments.add_argument("--quick", action="store_true", help="small data and short searches, to see that it runs")
    options = arguments.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        arguments.error(f"there is no part {', '.join(unknown)}")
    options.jobs = 1  # timings must not compete
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.shared.resolve(), Path(scratch), options.unit, options.released, options.quick)
        bench = replace(bench, unit=options.unit or openmx(bench, "gp", 2, 4)[0])
        print(f"One unit, an OpenMx start of the two-class GP-GMM: {bench.unit:.2f} s. Core: {core.INSTRUCTIONS}.\n")
        parts = {name: list(PARTS[name](bench)) for name in options.parts or PARTS}
        chosen = picked([row.label for rows in parts.values() for row in rows], options)
        for name, rows in parts.items():
            table = [
                [row.label, measured(name, row, options, bench), row.target] for row in rows if row.label in chosen
            ]
            if table:
                show(table, name.capitalize(), "Result", "Target")


if __name__ == "__main__":
    main()
