"""Data frames and arguments from Python, and classifying new people."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reading import read
from support import WAVES, example_frame, to_long

import gmmenum
from gmmenum import InputError

FRAME = example_frame(60)
LONG = {"waves": None, "outcome": "y", "time": "t", "id": "id"}


def fit(data, **options):
    quick = {"waves": "y1..y5", "classes": 2, "starts": 4, "draws": 0, "jobs": 1}
    return gmmenum.fit(data, **quick | options)


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize(
    "recast",
    [
        lambda data: data.astype({"id": "category"}),
        lambda data: data.astype({"id": float}),
        lambda data: data.assign(id=data["id"].map(" {:03}".format)),
        lambda data: data.set_index("id"),
        lambda data: data.set_index(["group", "id"]),
    ],
)
def test_membership_merges_on_the_id(recast, long):
    data = recast((to_long(FRAME) if long else FRAME)[::-1])
    merged = data.merge(fit(data, **LONG if long else {}).membership("u", 2), on="id")
    assert len(merged) == len(data)
    assert abs(merged["y" if long else "y1"].corr(merged["p1"])) > 0.6


def test_a_files_whole_number_ids_merge_with_the_frame_that_pandas_reads():
    assert len(FRAME.merge(fit(io.StringIO(FRAME.to_csv())).membership(), on="id")) == 60


def test_columns_may_be_numbers_and_codes_a_dictionary():
    frame = FRAME.assign(x=FRAME["x"].mask(FRAME.index < 3, 9)).rename(columns={"id": 0})
    panel = read(frame, id=0, covariates="x", missing={"x": 9, "y1": [-1, -2]})
    assert (panel.keys().name, len(panel.data)) == (0, 57)


def test_polars():
    frame = pl.from_pandas(FRAME.sort_values("group", ascending=False))
    for kind, levels in (pl.String, "abc"), (pl.Categorical, "abc"), (pl.Enum(list("bca")), "bca"):
        panel = read(frame.cast({"group": kind}), covariates="group")
        assert panel.summary.covariates[0].levels == list(levels)
        assert panel.data.values.sum() == pytest.approx(FRAME[WAVES].sum().sum())


@pytest.mark.parametrize(
    "data", [None, 3, b"y1", [1], {"y1": [1]}, np.ones((9, 5)), FRAME["y1"], pl.LazyFrame(), "", "a\0b"], ids=type
)
def test_wrong_data(data):
    with pytest.raises(InputError):
        read(data)


@pytest.mark.parametrize(
    "options",
    [{"waves": set(WAVES)}, {"weight": FRAME["x"]}, {"id": ["id"]}, {"covariates": {"x": 1}}, {"missing": [[9]]}],
)
def test_wrong_arguments(options):
    with pytest.raises(InputError, match=next(iter(options))):
        read(FRAME, **options)


def test_true_among_numbers_is_not_one():
    with pytest.raises(InputError, match="row 60: 'True' is not a number"):
        read(FRAME.assign(y1=[1, *FRAME["y1"][1:-1], True]))


def test_one_new_row_gets_the_analysis_codes_and_guards():
    result, row = fit(FRAME, covariates="x", missing=-7, models="gp"), FRAME.head(1)
    assert result.classify(row.assign(y2=-7)).equals(result.classify(row.assign(y2=np.nan)))
    for wrong in {"x": -99}, {"x": 9}, dict.fromkeys(WAVES, 999), {"y2": 99}:
        with pytest.raises(InputError, match="looks like a missing-value code"):
            result.classify(row.assign(**wrong))
    assert result.classify(row.assign(y2=99), missing="none")["class"].notna().all()


def test_classify_accepts_what_fit_accepted():
    frame = FRAME.assign(group=FRAME["group"].map({"a": "a", "b": "A", "c": "01"}))
    frame.loc[0, [*WAVES, "group"]] = [*[np.nan] * 5, "never seen"]
    content = frame.to_csv(index=False, header=False)
    result = fit(io.StringIO(content), categorical="group", names="id,y1..y5,x,group", models="gp")
    expected = result.membership("gp", 2)
    for source in content, frame.to_csv():
        pd.testing.assert_frame_equal(result.classify(io.StringIO(source), "gp", 2), expected)
    alone = frame[frame["group"] == "01"].head(1)
    assert result.classify(io.StringIO(alone.to_csv()), "gp", 2)["p1"][0] == expected["p1"][alone.index[0]]
