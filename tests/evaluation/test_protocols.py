"""`evaluate` as a researcher uses it: all against all, masks, folds, and scores in and out."""

import shutil
from pathlib import Path

import made
import numpy as np
import pandas as pd
import pytest

import scan3d
from scan3d import Scan3dError

PEOPLE = 6
COLUMNS = ["method", "probe", "probe_subject", "reference", "reference_subject", "score"]


class Memoriser:
    """It scores 1 if it has learnt from either face's person, whom the template gives away."""

    name = "memoriser"

    def template(self, face):
        return np.array([int(Path(face.name).name[0])])

    def fit(self, templates, subjects):
        self.known_ = templates.ravel()

    def compare(self, probe, references):
        return np.isin(references[:, 0], self.known_) | np.isin(probe, self.known_)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two scans each of six people, a copy of one, and a broken file."""
    folder = tmp_path_factory.mktemp("set")
    rows = ["path,subject,site"]
    for person, day in np.ndindex(PEOPLE, 2):
        scan3d.write(folder / f"{person}-{day}.png", made.truth(person, day, sensor="phone").scan)
        rows.append(f"{person}-{day}.png,p{person},{'north' if person % 2 else '=south'}")
    for suffix in ".png", ".json":
        shutil.copy(folder / f"0-0{suffix}", folder / f"0-copy{suffix}")
    (folder / "broken.png").write_bytes(b"")
    (folder / "all.csv").write_text("\n".join([*rows, "0-copy.png,p0,", "broken.png,p1,"]))
    return folder


@pytest.fixture(scope="module")
def evaluated(folder):
    methods = ["auto", "eigenfaces", "fuzzy-lbp", Memoriser()]
    return scan3d.evaluate(folder / "all.csv", out=folder / "out", methods=methods, folds=6)


def test_all_against_all_never_matches_a_file_with_itself_or_its_copy(evaluated):
    expected = ~np.eye(14, dtype=bool)
    expected[0, 12] = expected[12, 0] = expected[13] = expected[:, 13] = False
    for method in evaluated.results:
        assert (np.isfinite(evaluated.scores(method)) == expected).all()
    found = evaluated.rates()
    assert found["rank-1"].value == found["right name"].value == 13 / 14
    assert found["failure to acquire"].value == 1 / 14 and len(evaluated.refused) == 1


def test_a_matcher_that_learns_has_met_neither_person_of_a_pair(evaluated):
    assert np.nanmax(evaluated.scores("memoriser")) == 0
    assert evaluated.rates("eigenfaces")["rank-1"].value > 2 / PEOPLE
    assert "not by folds" in evaluated.skipped["fuzzy-lbp"]


def test_every_score_is_written_in_full_and_comes_back_as_a_method(evaluated, folder, tmp_path):
    table = pd.read_csv(folder / "out/scores.csv", converters={"score": float})
    assert [*table] == COLUMNS
    scores = evaluated.scores("auto")
    assert table[table.method == "auto"].score.tolist() == scores[np.isfinite(scores)].tolist()
    assert len(pd.read_csv(folder / "out/second-pass.csv")) > 2 * 13

    again = scan3d.evaluate(folder / "all.csv", out=tmp_path, methods=[folder / "out/scores.csv"])
    for method in evaluated.results:
        for figure in "rank-1", "equal error", "failure to acquire":
            assert again.rates(method)[figure] == evaluated.rates(method)[figure]


def test_the_report_has_every_figure_for_print_and_rates_by_column(evaluated, folder):
    for stem in "cmc", "roc", "det", "open-set", "histograms":
        assert (folder / f"out/{stem}.pdf").read_bytes().startswith(b"%PDF")
        assert b"<svg" in (folder / f"out/{stem}.svg").read_bytes()
        assert {*pd.read_csv(folder / f"out/{stem}.csv").method} == {*evaluated.results}
    groups = pd.read_csv(folder / "out/groups.csv").query("by == 'site' and figure == 'rank-1'")
    counts = groups[groups.method == "auto"].set_index("group")["count"].to_dict()
    assert counts == {"'=south": 6, "north": 6, "unknown": 2}
    assert len(pd.read_csv(folder / "out/paired.csv")) == 4
    assert "broken.png: the file is empty" in evaluated.report.read_text("utf-8")


def test_a_probe_in_the_gallery_is_not_learnt_from_and_a_mask_hides_its_pairs(folder, tmp_path):
    class Own(Memoriser):
        def template(self, face):
            return face.code()[:1]

    items = scan3d.list_inputs(folder / "all.csv")[:6]
    mask = [[1, 1, 1, 1, 0, 0], [0, 1, 1, 1, 1, 1]]
    found = scan3d.evaluate(items, items[:2], tmp_path, methods=["auto", Own()], mask=mask)
    assert np.isfinite(found.scores()).tolist() == [[0, 1, 1, 1, 0, 0], [0, 0, 1, 1, 1, 1]]
    assert found.rates()["right name"].count == found.rates()["strangers named"].count == 1
    assert (found.rates()["right name"].value, found.rates()["strangers named"].value) == (1, 0)


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """A manifest of files that are not there, and half of a table of their scores."""
    monkeypatch.chdir(tmp_path)
    Path("all.csv").write_text("path,subject\na1.png,a\na2.png,a\nb1.png,b\nb2.png,b\n")
    pairs = ["a1.png;a2.png;0,9", "a1.png;b1.png;0,1", "a1.png;b2.png;0,2", "a2.png;b1.png;0,3"]
    pairs += ["a2.png;b2.png;0,8", "b1.png;b2.png;0,7", "a1.png;a1.png;1"]
    Path("theirs.csv").write_text("\n".join(["\ufeffProbe;Reference;Score", *pairs]), "utf-8")


def test_another_programs_scores_need_no_files_and_a_listed_mask_applies(tables, cli):
    words = "evaluate", "all.csv", "--method", "theirs.csv", "--out", "out", "--json"
    (line,) = cli(*words).lines
    assert (line["method"], line["condition"], line["rank-1"]) == ("theirs", "all", 0.75)
    assert line["equal error"] == 0.25 and "right name" not in line
    Path("mask.csv").write_text("probe,reference\nb2.png,b1.png\n./b2.png,a1.png\n")
    (line,) = cli(*words, "--mask", "mask.csv").lines
    assert (line["rank-1"], line["equal error"]) == (1, 0)
    assert len(pd.read_csv("out/scores.csv")) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("probe,reference,score\na1.png,c1.png,1", "line 2: the reference 'c1.png' is not in"),
        ("probe,reference,score\na1.png,a2.png,high", "line 2: 'high' is not a number"),
        (
            "probe,reference,score\na1.png,a2.png,1\na1.png,a2.png,2",
            "line 3: that pair has another",
        ),
        ("probe,probe_subject,reference,score\na1.png,b,a2.png,1", "of 'b' here, and of 'a'"),
        ("probe,reference,score\na1.png,a1.png,1", "no score for any pair that counts"),
        ("probe;reference;score\na1.png;a2.png;1,300\na1.png;b1.png;0.5", "both . and ,"),
        ("probe,reference\na1.png,a2.png", "needs the columns probe, reference, score"),
    ],
)
def test_a_bad_table_of_scores_is_refused_with_its_line(tables, text, cause):
    Path("theirs.csv").write_text(text)
    with pytest.raises(Scan3dError, match=f"theirs.csv: .*{cause}"):
        scan3d.evaluate("all.csv", out="out", methods=["auto", "theirs.csv"])
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask": np.ones((4, 3))}, r"must be an array \(4, 4\)"),
        ({"mask": np.full((4, 4), 127)}, "of true and false"),
        ({"mask": np.eye(4)}, "no pair counts"),
        ({"folds": 2}, "from 3 to 10"),
        ({"by": "age"}, 'column "age" is missing'),
    ],
)
def test_a_bad_protocol_is_refused_before_any_file_is_read(tables, options, cause):
    with pytest.raises(Scan3dError, match=cause):
        scan3d.evaluate("all.csv", out="out", **options)


def test_too_many_scores_are_refused_at_once(tables):
    with pytest.raises(Scan3dError, match="limit of 200,000,000"):
        scan3d.evaluate(scan3d.list_inputs("all.csv") * 3600, out="out")
