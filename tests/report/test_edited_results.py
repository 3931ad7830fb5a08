"""A sample of the edits in edits.py."""

import json

import pandas as pd
import pytest
from edits import FORMAT_1, SAMPLE, edited, edits, format_2, own_times, solutions_touched, use

from gmmenum import InputError, load


@pytest.fixture(scope="module")
def current():
    return format_2()


@pytest.mark.parametrize("version", [1, 2])
def test_an_edited_result_works_or_is_refused(current, version, tmp_path):
    stored, frame = current if version == 2 else (json.loads(FORMAT_1.read_text()), pd.read_csv(SAMPLE))
    sample = list(edits(stored))[:: 61 * version]
    seen = {use(edited(stored, *edit), frame, tmp_path, solutions_touched(stored, edit[0])) for edit in sample}
    assert seen == {"opened", "refused"}


def test_time_varying_columns_must_match_the_request(tmp_path):
    stored, visits = own_times()
    assert use(json.dumps(stored), visits, tmp_path, [(None, None)]) == "opened"
    assert use(edited(stored, ("request", "time_varying", 0), ""), visits, tmp_path, []) == "refused"


@pytest.mark.parametrize(
    "path",
    [("adopted", "assigned", 0), ("adopted", "proportions", 1), ("adopted", "covariance", "matrix", 0, 0), ("n",)],
)
def test_an_impossible_figure_is_damage(current, path, tmp_path):
    (tmp_path / "result.json").write_text(edited(current[0], path, -1))
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path)
