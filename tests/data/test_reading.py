"""Files as people save them give the clean file's panel."""

from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import reading
from support import WAVES, example_frame, to_long

import gmmenum

FRAME = example_frame(60).replace({"group": {"c": "é"}})
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")


read = partial(reading.read, covariates=("x", "group"))


def outcomes(panel):
    return panel.data.by_wave(panel.data.values)


def assert_clean(panel):
    truth = FRAME[WAVES].to_numpy(), np.column_stack([FRAME["x"], FRAME["group"] == "b", FRAME["group"] == "é"])
    np.testing.assert_allclose(outcomes(panel), truth[0], rtol=1e-14)
    np.testing.assert_allclose(panel.data.covariates, truth[1], rtol=1e-14)
    assert panel.summary.covariates[1].levels == ["a", "b", "é"]
    assert (panel.summary.people, list(map(str, panel.ids()[:2]))) == (60, ["1", "2"])


def csv(**options):
    return FRAME.to_csv(index=False, lineterminator="\n", **options)


VARIANTS = {
    "clean": CLEAN.encode(),
    "semicolons": csv(sep=";", decimal=",").encode(),
    "semicolons with points": csv(sep=";").encode(),
    "tabs": csv(sep="\t").encode(),
    "tabs with decimal commas": csv(sep="\t", decimal=",", na_rep=" ").encode(),
    "quoted decimal commas": csv(decimal=",").encode(),
    "spaces": csv(sep=" ", na_rep=".").replace(" ", "   ").encode(),
    "all quoted": csv(quoting=1).encode(),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    "row names first": FRAME.to_csv().encode(),
    "reversed columns": FRAME.iloc[:, ::-1].to_csv(index=False).replace("\n", ",\n").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "title": f"Study of x, 2020; draft\n\n{CLEAN}".encode(),
    "padded title": f"Scores,,,,,,,\n,,,,,,,\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n", 3).encode() + b",,,,,,,\n  \n\n",
    "stray spaces": CLEAN.replace(",", " , ").encode(),
    "trailing commas": CLEAN.replace("\n", ",\n").encode(),
    "upper-case header": CLEAN.replace(CLEAN.split("\n")[0], CLEAN.split("\n")[0].upper()).encode(),
    "full-width digits": (CLEAN[:30] + CLEAN[30:].replace(".", "．").replace("7", "７")).encode(),
    "typographic minus": CLEAN.replace("-", "−").encode(),
    **{f"missing as {word}": csv(na_rep=word).encode() for word in (" ", "NA", ".", "NaN", "#N/A", "#NULL!", "n/a")},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_files(variant, tmp_path):
    (tmp_path / "data.csv").write_bytes(VARIANTS[variant])
    assert_clean(read(tmp_path / "data.csv"))


@pytest.mark.parametrize("code", ["-999", "-99.00", "*"])
def test_headerless_mplus_file_with_a_code(code, tmp_path):
    (tmp_path / "data.dat").write_text("  " + csv(sep=" ", na_rep=code, header=False).replace("\n", " \n\t"), "utf-8")
    assert_clean(read(tmp_path / "data.dat", names=("id", "y1..y5", "x", "group"), missing=("-999", "-99", "*")))


def test_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as writer:
        pd.DataFrame({"About": ["notes"]}).to_excel(writer, sheet_name="Notes")
        FRAME.to_excel(writer, sheet_name="Data", index=False, startrow=2, na_rep="#N/A")
    assert_clean(read(tmp_path / "data.xlsx"))
    with pd.ExcelWriter(tmp_path / "data.xlsx", mode="a") as writer:
        FRAME.head(20).to_excel(writer, sheet_name="Old", index=False)
    with pytest.raises(gmmenum.InputError, match="--sheet"):
        read(tmp_path / "data.xlsx")
    assert_clean(read(tmp_path / "data.xlsx", sheet="data"))


def test_spss_and_stata_with_their_own_missing_values_and_labels(tmp_path):
    coded = FRAME.assign(group=FRAME["group"].map({"a": 1, "b": 2, "é": 5}))
    labels = {"group": {1: "a", 2: "b", 5: "é"}}
    ranges = {wave: [-7.5] for wave in WAVES}
    pyreadstat.write_sav(
        coded.fillna(-7.5), str(tmp_path / "data.sav"), variable_value_labels=labels, missing_ranges=ranges
    )
    tagged = coded.astype({"y2": object}).fillna({"y2": "a"})
    pyreadstat.write_dta(
        tagged, str(tmp_path / "data.dta"), variable_value_labels=labels, missing_user_values={"y2": ["a"]}
    )
    assert_clean(read(tmp_path / "data.sav"))
    assert_clean(read(tmp_path / "data.dta"))
    assert read(tmp_path / "data.sav", continuous=("group",)).data.n_covariates == 2


@pytest.mark.parametrize(
    ("names", "waves"),
    [
        (["y8", "y9", "y10", "y11", "y12"], "y8..y12"),
        (["math_07", "math_08", "math_09", "math_10", "math_11"], "math_07..math_11"),
        (["t1_dep", "t2_dep", "t3_dep", "t4_dep", "t5_dep"], "t1_dep..t5_dep"),
        (["pre", "mid", "post", "later", "last"], "pre..last"),
        (["pre", "m6", "m12", "m18", "m24"], "pre..m24"),
        (["w1_2008", "w2_2010", "w3_2012", "w4_2014", "w5_2016"], "w1_2008..w5_2016"),
        (WAVES, "y1-y5"),
        (["m0", "m6", "m12", "m18", "m24"], "m0..m24"),
    ],
)
def test_ranges(names, waves):
    frame = FRAME.rename(columns=dict(zip(WAVES, names, strict=True)))
    if waves[0] not in "pw":
        frame = frame[[*frame.columns[::2], *frame.columns[1::2]]]
    panel = read(frame, waves=(waves,))
    assert_clean(panel)
    assert panel.summary.times == [0, 1, 2, 3, 4]


def test_ids_stay_as_typed_and_codes_can_be_categories(tmp_path):
    ids = ["007", "7", "P-12", "NA", "1e3", *map(str, range(100, 155))]
    FRAME.assign(id=ids, group=FRAME["group"].map({"a": 2, "b": 10, "é": 30})).to_csv(
        tmp_path / "data.csv", index=False
    )
    panel = read(tmp_path / "data.csv", id="id", categorical=("group",))
    assert panel.ids().tolist() == ids
    assert panel.summary.covariate_columns == ["x", "group[10]", "group[30]"]


def test_every_row_is_accounted_for():
    frame = FRAME.copy()
    frame.loc[:2, WAVES], frame.loc[2:10, "x"], frame.loc[11, WAVES[1:]] = np.nan, np.nan, np.nan
    result = gmmenum.fit(frame, "y1..y5", covariates="x", classes=1)
    assert result.analysis.data.people_left_out == {"no outcome": 3, "a missing covariate": 8}
    assert result.membership()["class"].notna().tolist() == [False] * 11 + [True] * 49
    assert any("14%" in reason for reason in result.recommendation.reasons)


def test_long_data_with_shared_times_give_the_wide_result():
    long = to_long(FRAME).sample(frac=1, random_state=0)
    long.loc[long["t"] > 0, "x"] = np.nan
    options = {"covariates": "x", "classes": "1..2", "starts": 30, "draws": 19}
    wide, tall = gmmenum.fit(FRAME, "y1..y5", **options), gmmenum.fit(long, outcome="y", time="t", id="id", **options)
    pd.testing.assert_frame_equal(tall.table, wide.table, atol=1e-6)
    assert tall.analysis.data.rows_left_out == {"no outcome": FRAME[WAVES].isna().sum().sum()}


def test_personal_times_get_both_tests():
    long = to_long(example_frame(200)).assign(
        t=lambda rows: 60 + rows["t"] + np.random.default_rng(0).random(len(rows))
    )
    result = gmmenum.fit(long, outcome="y", time="t", id="id", covariates="x", classes="1..2", starts=30, draws=19)
    assert result.analysis.settings.models == ("u", "gp")
    assert result.choices[["lmr", "blrt"]].to_numpy().tolist() == [[2, 2], [2, 2]]
    assert result.analysis.fits[1].estimates.residual_variances.shape == (2, 1)
    assert result.classify(long, classes=2).equals(result.membership(classes=2))


def test_a_true_99_among_percentages_passes():
    frame = FRAME.assign(
        **{wave: np.random.default_rng(at).normal(55, 12, 60).round() for at, wave in enumerate(WAVES)}
    )
    frame.loc[3, "y2"] = 99
    assert outcomes(read(frame))[3, 1] == 99
    frame.loc[3, "y2"] = 999
    assert outcomes(read(frame, missing=("none",)))[3, 1] == 999


def test_a_code_can_belong_to_one_column():
    frame = FRAME.assign(x=np.where(np.arange(60) < 3, 9, np.arange(60) % 2), y1=FRAME["y1"].round())
    own, everywhere = read(frame, missing=("x=9",)), read(frame, missing=("9",))
    assert (own.summary.waves[0].n, own.summary.notes) == (57, [])
    assert everywhere.summary.waves[0].n < 57
    assert "--missing COLUMN=9" in everywhere.summary.notes[0]


def test_a_data_frame_keeps_its_index_its_empty_rows_and_its_categories():
    frame = FRAME.sort_values("y1").set_index("id", drop=False)
    frame["group"] = pd.Categorical(frame["group"].map({"a": 1, "b": 2, "é": 3}), [3, 1, 2])
    frame.iloc[4] = np.nan
    result = gmmenum.fit(frame, "y1..y5", covariates="group", classes=2, draws=0, starts=20)
    assert result.analysis.data.covariates[0].levels == ["3", "1", "2"]
    joined = frame.join(result.membership("u", 2.0).drop(columns="id"))
    assert joined["class"].isna().tolist() == [at == 4 for at in range(60)]
    assert abs(joined["y1"].corr(joined["p1"])) > 0.7


def test_a_file_large_enough_for_pandas_to_split(tmp_path):
    rows = CLEAN.replace("é", "c").splitlines()
    body = [f"{number:07},{rows[1 + number % 60].split(',', 1)[1]}" for number in range(1_000_000)]
    (tmp_path / "data.csv").write_text("\n".join([rows[0], *body]))
    panel = read(tmp_path / "data.csv")
    np.testing.assert_allclose(outcomes(panel), FRAME[WAVES].to_numpy()[np.arange(1_000_000) % 60], rtol=1e-14)
    assert panel.ids()[[0, -1]].tolist() == ["0000000", "0999999"]
    body[900_000] = body[900_000].replace(",", ",x", 1)
    (tmp_path / "data.csv").write_text("\n".join([rows[0], *body]))
    with pytest.raises(gmmenum.InputError, match="'y1', row 900002"):
        read(tmp_path / "data.csv")
