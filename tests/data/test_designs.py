"""Roles, personal times, time-varying covariates, survey designs and exclusions."""

import shlex
import tracemalloc
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from reading import read, request_for
from support import WAVES, example_frame

import gmmenum
from gmmenum import InputError
from gmmenum.data.classifying import read_new_people
from gmmenum.data.files import read_table
from gmmenum.data.panel import build_panel

RNG = np.random.default_rng(5)
AGES, DOSES, SMOKES = ([f"{stem}{wave}" for wave in range(1, 6)] for stem in ("age", "dose", "smokes"))
FRAME = example_frame(60).assign(
    w=RNG.integers(1, 4, 60),
    psu=np.arange(60) % 2,
    region=np.repeat(["n", "e", "s"], 20),
    **{name: 10 + at + RNG.uniform(0, 0.9, 60) for at, name in enumerate(AGES)},
    **{name: RNG.normal(size=60) for name in DOSES},
    **{name: RNG.choice(["yes", "no"], 60) for name in SMOKES},
)
WIDE = {"times": "age1..age5", "time_varying": ["dose1..dose5", SMOKES]}
LONG = {"waves": None, "outcome": "y", "time": "age", "id": "id", "time_varying": "dose,smokes"}
DESIGN = {"weight": "w", "cluster": "psu", "strata": "region"}


def long_form(frame):
    long = pd.wide_to_long(frame, ["y", "age", "dose", "smokes"], "id", "wave").reset_index()
    return long.sort_values(["wave", "id"], ascending=[False, True], ignore_index=True)


def edited(column, rows, value, frame=FRAME):
    return frame.assign(**{column: frame[column].mask(frame.index.isin(rows), value)})


def assert_same(one, other):
    for field in fields(one):
        np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name), field.name)


def test_each_column_has_its_covariates_role():
    panel = read(FRAME, class_covariates="group,x,w", growth_covariates="x,psu", categorical="psu", covariates="w")
    assert dict(zip(panel.summary.covariate_columns, panel.data.roles, strict=True)) == {
        "w": "both",
        "group[b]": "class",
        "group[c]": "class",
        "x": "both",
        "psu[1]": "growth",
    }


@pytest.mark.parametrize("shared", [False, True])
def test_wide_and_long_files_give_the_same_visits(shared):
    frame = edited("age1", [0, 1], np.nan, edited("dose1", [1, 2, 3], np.nan))
    frame[AGES] = np.floor(frame[AGES]) if shared else frame[AGES]
    wide, long = read(frame, covariates="x", **WIDE, **DESIGN), read(long_form(frame), covariates="x", **LONG, **DESIGN)
    assert_same(wide.data, long.data)
    kept = frame[WAVES].notna().to_numpy() & frame[AGES].notna().to_numpy() & frame[DOSES].notna().to_numpy()
    assert wide.data.personal_times != shared
    assert wide.data.values.tolist() == frame[WAVES].to_numpy()[kept].tolist()
    assert wide.data.visit_times.tolist() == frame[AGES].to_numpy()[kept].tolist()
    assert wide.data.time_varying.T.tolist() == [
        frame[DOSES].to_numpy()[kept].tolist(),
        (frame[SMOKES] == "yes").to_numpy()[kept].tolist(),
    ]
    lost = {"no time": 2, "a missing time-varying covariate": 2}
    assert wide.summary.visits_left_out == long.summary.visits_left_out == lost
    assert long.summary.rows_left_out == {"no outcome": frame[WAVES].isna().sum().sum(), **lost}
    assert wide.summary.notes == ["Visits left out: 2 with no time, 2 with a missing time-varying covariate."]
    assert long.summary.time_varying == ["dose", "smokes[yes]"]


def test_whole_weights_give_the_means_of_repeated_rows():
    weighted = read(FRAME, covariates="x,group", weight="w", **WIDE).summary
    repeated = read(FRAME.loc[FRAME.index.repeat(FRAME["w"])].drop(columns="id"), covariates="x,group", **WIDE).summary
    assert weighted.covariate_means == pytest.approx(repeated.covariate_means)
    assert weighted.time_varying_means == pytest.approx(repeated.time_varying_means)


def test_clusters_are_numbered_within_strata():
    frame = edited("w", [0], 0, edited("w", [1], np.nan, edited("psu", [2], np.nan, edited("region", [3], None))))
    panel = read(frame, **DESIGN)
    assert panel.summary.people_left_out == dict.fromkeys(
        ["a weight of zero", "a missing weight", "a missing cluster", "a missing stratum"], 1
    )
    assert (panel.summary.n_clusters, panel.summary.n_strata) == (6, 3)
    assert panel.data.strata.tolist() == [1] * 16 + [0] * 20 + [2] * 20
    assert panel.data.clusters.tolist() == (2 * panel.data.strata + FRAME["psu"][4:]).tolist()
    assert panel.data.weights.tolist() == FRAME["w"][4:].tolist()


def test_excluded_people_are_not_read(tmp_path):
    frame = edited("y2", [6], -999, edited("group", [8], "rare"))
    frame.drop(columns="id").to_csv(tmp_path / "rows.csv", index=False)
    rest = FRAME.drop([6, 8])
    for source, kept, options, labels in [
        (frame, rest, {}, [7.0, 9]),
        (tmp_path / "rows.csv", rest, {}, "8,10"),
        (long_form(frame), long_form(rest), LONG, "7,9"),
    ]:
        panel = read(source, covariates="group", exclude=labels, **options)
        assert_same(panel.data, read(kept, covariates="group", **options).data)
        assert panel.summary.people_left_out == {"a label in --exclude": 2}
        assert np.flatnonzero(~panel.used).tolist() == [6, 8]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d%b%Y", "%Y%m%d", None])
def test_dates_count_from_each_persons_first(spelling):
    dates = {
        name: pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME.index + 14 * at, "D") for at, name in enumerate(AGES)
    }
    frame = FRAME.assign(**{name: each.strftime(spelling) if spelling else each for name, each in dates.items()})
    for source, options in (frame, WIDE), (long_form(frame), LONG):
        assert read(source, time_unit="weeks", **options).summary.times == [0, 2, 4, 6, 8]
        with pytest.raises(InputError, match="looks like a date"):
            read(source, **options)


def test_years_and_months_run_together_are_dates():
    frame = long_form(FRAME.assign(**dict(zip(AGES, [201907, 201910, 202001, 202004, 202007], strict=True))))
    assert read(frame, time_unit="month", **LONG).summary.times == [0, 3, 6, 9, 12]
    with pytest.raises(InputError, match="'202007' looks like a date"):
        read(frame, **LONG)


def test_new_people_need_no_design():
    options = {"class_covariates": "group", "exclude": "2", **WIDE, **DESIGN}
    panel = read(FRAME, **options)
    new = read_new_people(FRAME.drop(columns=["w", "psu", "region"]).head(3), request_for(**options), panel.summary)
    assert new.used.all()
    assert_same(
        new.data.take(np.array([0, 2])), read(FRAME, class_covariates="group", **WIDE).data.take(np.array([0, 2]))
    )


def test_counts_may_have_constant_waves():
    counts = FRAME.assign(**{name: RNG.poisson(at // 2, 60) for at, name in enumerate(WAVES)})
    assert [wave.sd for wave in read(counts, continuous_outcome=False).summary.waves[:2]] == [0, 0]


def test_one_persons_many_visits_cost_the_others_nothing():
    def peak(extra):
        ids = np.r_[np.repeat(np.arange(20_000), 3), np.zeros(extra, int)]
        frame = pd.DataFrame({"id": ids, "age": RNG.random(len(ids)), "y": RNG.random(len(ids))})
        table = read_table(frame, request := request_for(**LONG | {"time_varying": None}))
        tracemalloc.start()
        build_panel(table, request)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(147) < 1.2 * peak(0)


def test_the_command_repeats_every_data_option():
    result = gmmenum.fit(FRAME, "y1..y5", class_covariates="x", exclude=[3], classes=1, jobs=1, **WIDE, **DESIGN)
    assert (
        "--times age1..age5 --class-covariate x --time-varying dose1..dose5 --time-varying "
        f"{','.join(SMOKES)} --weight w --cluster psu --strata region --exclude 3"
    ) in " ".join(shlex.split(result.analysis.provenance.command))


DATES = dict(zip(AGES, ["01/02/2020", "01/03/2020", "01/04/2020", "01/05/2020", "01/06/2020"], strict=True))
FAULTS = [
    (edited("w", [4], -1), DESIGN, "'w', row 5: the weight -1 is negative"),
    (FRAME.assign(psu=3), {"cluster": "psu"}, "single cluster"),
    (FRAME, {"cluster": "region", "strata": "region"}, "No stratum has two clusters"),
    (FRAME, {"strata": "id"}, "No stratum has two people"),
    (edited("w", [70], 5, long_form(FRAME)), LONG | DESIGN, "weight changes within person '11'"),
    (edited("psu", [70], 1, long_form(FRAME)), LONG | DESIGN, "cluster changes within person '11'"),
    (FRAME, {"weight": "y1"}, "two roles"),
    (FRAME, {"exclude": "61"}, "'61', which is nobody's label"),
    (edited("age1", [0], 14.95), WIDE, "row 1: the time .* is not after the 14.95 in 'age1'"),
    (FRAME, {"times": "age1..age4"}, "4 columns for 5 waves"),
    (FRAME, {"time_varying": "dose1"}, "1 column for 5 waves"),
    (FRAME, {"time_varying": "y1..y5"}, "two roles"),
    (edited("smokes2", [0], "quit"), WIDE, "numbers or two categories"),
    (edited("dose2", [0], -99), WIDE, "-99 looks like"),
    (FRAME.assign(**dict.fromkeys(DOSES, 2)), WIDE, "'dose1..dose5' is constant"),
    (FRAME.assign(**dict.fromkeys(SMOKES, "no")), WIDE, "'smokes1..smokes5' is constant"),
    (FRAME.assign(**dict.fromkeys(DOSES, 0) | {"dose3": 1}), {"time_varying": "dose1..dose5"}, "function of time"),
    (FRAME, WIDE | {"time_varying": "age1..age5"}, "function of time"),
    (FRAME, {"time_varying": "dose1..dose5,dose1..dose5"}, "computed from 'dose1..dose5'"),
    (
        FRAME.assign(**{name: FRAME["x"] + at for at, name in enumerate(DOSES)}),
        {"time_varying": "dose1..dose5", "covariates": "x"},
        "computed from time, 'x'",
    ),
    (FRAME.assign(**DATES), WIDE | {"time_unit": "days"}, "day or the month first"),
    (FRAME, WIDE | {"time_unit": "days"}, "is not a date"),
    (FRAME, {"time_unit": "days"}, "for columns of dates"),
    (FRAME, {"time_unit": "eons"}, "Choose from"),
]


@pytest.mark.parametrize(("frame", "options", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_fault(frame, options, message):
    with pytest.raises(InputError, match=message):
        read(frame, **options)
