"""A user's own matcher: wherever a name works, safely cached, and never trusted unduly."""

import os
import threading

import made
import numpy as np
import pytest

import scan3d
from scan3d import MatcherError

RELIEF = """
import numpy as np

class Relief:
    name = "relief"

    def template(self, face):
        return face.grid()[40:120:2, 90:166:2]

    def compare(self, probe, references):
        return -np.nanmean(np.abs(references - probe), axis=(1, 2))
"""


def relief(**members):
    """An instance of a class that no worker could import, as one from a notebook is."""
    names = {"__name__": "__main__"}
    exec(RELIEF, names)
    return type("Relief", (names["Relief"],), members)()


def counting(calls, **members):
    def template(_, face):
        calls.append(face.name)
        return face.code()[:, None]

    return relief(template=template, **members)


def template_sets(path):
    return [name.partition("/")[0] for (name,) in made.sql(path, "SELECT name FROM template_sets")]


def test_with_no_calibration_it_ranks_and_names_nobody(gallery):
    found = gallery.identify(made.face(1, 3), method=relief())
    assert found.candidates[0].subject == "bo"
    assert found.decision is None
    assert "no calibration" in found.reason
    assert "no threshold" in found._repr_html_()
    for answer in (
        gallery.verify("bo", made.face(1), method=relief()),
        scan3d.compare(made.face(1), made.face(1), method=relief()),
    ):
        assert not answer
        assert "no calibration" in answer.reason


def test_it_may_be_a_setting(gallery_path):
    settings = scan3d.Settings(method=relief())
    assert 'method = "relief"' in settings.to_toml()
    with scan3d.Gallery(gallery_path, settings) as gallery:
        assert gallery.enroll("eve", made.face(1, 3)).looks_like == "bo"
        assert gallery.identify(made.face(2, 1)).threshold is None


def test_a_calibration_lets_it_name(gallery):
    matcher = relief(calibration={"scan-scan": (-3, 0.35)})
    assert gallery.identify(made.face(1, 3), method=matcher).decision == "bo"
    assert gallery.identify(made.face(7), method=matcher).decision is None


@pytest.mark.parametrize("strangers", [(-9, 0.01), (-30, 1), (-5, 0.1)])
def test_the_gallerys_own_people_correct_a_wrong_calibration(gallery, strangers):
    found = gallery.identify(made.face(7), method=relief(calibration={"scan-scan": strangers}))
    assert found.threshold is not None
    assert found.decision is None


def test_a_face_that_it_cannot_describe_ranks_last(gallery):
    gallery.enroll("photo", made.portrait(5))
    last = gallery.identify(made.face(1, 3), method=relief()).candidates[-1]
    assert (last.subject, last.face) == ("photo", None)
    assert "cannot compare" in gallery.identify(made.portrait(5), method=relief()).reason


def test_it_is_given_the_public_face(gallery):
    def template(_, face):
        return [[face.distance("ex_r", "ex_l"), face.distance("n", "pg"), *face.code()]]

    found = gallery.identify(made.face(1, 3), method=relief(template=template))
    assert found.candidates[0].subject == "bo"


def test_fit_learns_from_the_gallery_once_and_leaves_the_instance_alone(gallery):
    seen = []

    def fit(self, templates, subjects):
        seen.append(subjects)
        self.mean_ = templates.mean(0)

    matcher = relief(fit=fit)
    for _ in range(2):
        gallery.identify(made.face(1, 3), method=matcher)
    gallery.rename("ada", "eve")
    gallery.verify("bo", made.face(1, 3), method=matcher)
    assert seen == [["ada", "bo", "cy", "di"], ["eve", "bo", "cy", "di"]]
    assert not hasattr(matcher, "mean_")


@pytest.mark.parametrize("members", [{}, {"version": 1}], ids=["unversioned", "versioned"])
def test_templates_are_made_once_and_only_a_versioned_ones_are_kept(gallery_path, members):
    calls = []
    counts = []
    for _ in range(2):
        with scan3d.Gallery(gallery_path) as gallery:
            for _ in range(2):
                calls.clear()
                gallery.identify(made.face(7), method=counting(calls, **members))
                counts.append(len(calls) - 1)  # but for the probe's
    # One enrolled face's is made again each time, to notice an edit.
    assert counts == ([4, 1, 1, 1] if members else [4, 1, 4, 1])
    assert ("relief" in template_sets(gallery_path)) == bool(members)


@pytest.mark.parametrize("members", [{}, {"version": 1}], ids=["unversioned", "versioned"])
@pytest.mark.parametrize("reopened", [False, True])
@pytest.mark.parametrize("edit", ["attribute", "private", "global", "shape"])
def test_an_edited_matcher_never_meets_its_old_templates(gallery_path, members, reopened, edit):
    outside = {"global": 0, "shape": 9}

    def template(self, face):
        return (
            face.code()[: outside["shape"], None] + self.offset + self._offset + outside["global"]
        )

    matcher = relief(template=template, **members)
    matcher.offset = matcher._offset = 0
    gallery = scan3d.Gallery(gallery_path)
    gallery.identify(made.face(1), method=matcher)
    if edit == "attribute":
        matcher.offset = 5
    elif edit == "private":
        matcher._offset = 5
    else:
        outside[edit] = 5
    if reopened:
        gallery.close()
        gallery = scan3d.Gallery(gallery_path)
    with gallery:
        best = gallery.identify(made.face(1), method=matcher).candidates[0]
    assert (best.subject, best.score) == ("bo", 0)
    assert template_sets(gallery_path).count("relief") <= 1


def in_place(_, probe, references):
    references -= probe
    return references.sum((1, 2))


BROKEN = {
    "raises": ({"template": lambda *_: 1 / 0}, r"relief\.template failed \(ZeroDivision"),
    "gives text": ({"template": lambda *_: "abc"}, "array of numbers"),
    "gives nothing": ({"template": lambda *_: None}, "array of numbers"),
    "varies in shape": ({"template": lambda _, face: face.mesh.points}, "must be alike"),
    "one score": ({"compare": lambda *_: 1.0}, "one for each"),
    "no score": ({"compare": lambda *_: None}, "one for each"),
    "writes": ({"compare": in_place}, "read-only"),
    "a shipped name": ({"name": "shape"}, "choose another"),
    "unknown kinds": ({"takes": ("mesh", "mesh")}, "takes must be"),
    "no spread": ({"calibration": {"scan-scan": (0, 0)}}, "calibration must"),
    "no pairing": ({"calibration": (0, 1)}, "calibration must"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_matcher_gets_an_error_that_says_why(gallery, fault):
    members, message = BROKEN[fault]
    with pytest.raises(MatcherError, match=message):
        gallery.identify(made.face(1, 3), method=relief(**members))
    with pytest.raises(MatcherError, match=message):
        scan3d.check_matcher(relief(**members))


@pytest.mark.parametrize("thing", [type(relief()), object(), 3])
def test_what_is_no_matcher_is_refused(gallery, thing):
    with pytest.raises(scan3d.Scan3dError, match=r"is a class|not a matcher"):
        gallery.identify(made.face(1, 3), method=thing)


def distances(probe, references):
    return np.nanmean(np.abs(references - probe), axis=(1, 2))


def ranks(probe, references):
    return np.argsort(np.argsort(-distances(probe, references)))


def spoiling(_, face):
    face.aligned.radius[80, 128] += 1
    return face.grid()[40:120:2, 90:166:2]


UNSOUND = {
    "negate a distance": {"compare": lambda _, *pair: distances(*pair)},
    "other references": {"compare": lambda _, *pair: ranks(*pair)},
    "order": {"compare": lambda _, p, r: -distances(p, r) + np.arange(len(r)) / 50},
    "same score": {"compare": lambda _, __, references: np.ones(len(references))},
    "no score": {"compare": lambda _, __, references: np.full(len(references), np.nan)},
    "two different": {"template": lambda *_: np.random.default_rng().random((2, 2))},
    "once it is enrolled": {"template": lambda _, face: face.mesh.points[:5]},
    "worker": {"lock": threading.Lock()},
    "changes the faces": {"template": spoiling},
}


def test_a_sound_matcher_conforms():
    assert scan3d.check_matcher(relief()) is None


@pytest.mark.parametrize("rule", UNSOUND)
def test_the_conformance_check_finds_each_broken_rule(rule):
    with pytest.raises(MatcherError, match=rule):
        scan3d.check_matcher(relief(takes=("scan", "scan"), **UNSOUND[rule]))


def test_workers_run_it_and_agree_with_this_process(tmp_path):
    def template(_, face):
        (tmp_path / f"process {os.getpid()}").touch()
        return face.grid()[40:120:2, 90:166:2]

    def trials(workers):
        manifests = [scan3d.sample_scans() / name for name in ("gallery.csv", "probes.csv")]
        methods = ["auto", relief(template=template)]
        found = scan3d.evaluate(*manifests, tmp_path / "out", methods=methods, workers=workers)
        assert found.rates(methods[1], "neutral")["rank-1"].value == 1
        assert found.notes["relief"] in found.report.read_text("utf-8")
        return found.scores("relief")

    in_workers = trials(2)
    assert [*tmp_path.glob("process *")]
    assert not (tmp_path / f"process {os.getpid()}").exists()
    np.testing.assert_array_equal(in_workers, trials(0))


def test_two_matchers_cannot_share_a_name(tmp_path):
    with pytest.raises(scan3d.Scan3dError, match="its own name"):
        scan3d.evaluate([], [], tmp_path, methods=[relief(), relief()])


@pytest.fixture
def installed(tmp_path):
    """The environment of a command that has a package with two entry points."""
    site = tmp_path / "site"
    details = site / "relief-1.0.dist-info"
    details.mkdir(parents=True)
    (site / "relief.py").write_text(RELIEF)
    (details / "METADATA").write_text("Metadata-Version: 2.1\nName: relief\nVersion: 1.0\n")
    offers = "[scan3d.matchers]\nrelief = relief:Relief\nbroken = relief:Missing\n"
    (details / "entry_points.txt").write_text(offers)
    return os.environ | {"PYTHONPATH": str(site)}


def test_a_package_offers_it_to_the_command_line(installed, gallery_path, tmp_path):
    def run(*words):
        return made.run(*words, "--workers", 2, "--json", env=installed)

    probes = [made.put(tmp_path / f"{person}.png", person) for person in (1, 2)]
    lines = made.json_lines(run("identify", gallery_path, *probes, "--method", "relief").stdout)
    assert [line["candidates"][0]["subject"] for line in lines] == ["bo", "cy"]
    assert all(line["decision"] is None and "calibration" in line["reason"] for line in lines)

    manifests = [scan3d.sample_scans() / name for name in ("gallery.csv", "probes.csv")]
    done = run("evaluate", *manifests, "--out", tmp_path / "out", "--method", "auto,relief")
    rates = {(line["method"], line["condition"]): line for line in made.json_lines(done.stdout)}
    assert rates["relief", "neutral"]["rank-1"] == rates["auto", "neutral"]["right name"] == 1
    assert "right name" not in rates["relief", "neutral"]
    assert "no calibration" in done.stderr

    done = run("identify", gallery_path, *probes, "--method", "broken")
    assert done.returncode == 2
    assert "relief:Missing" in done.stderr


def test_a_setting_never_names_code_to_import(cli, gallery_path):
    done = cli("identify", gallery_path, made.put("a.png"), "--method", "os.path:join")
    assert done.status == 2
    assert "unknown method" in done.err


def test_too_few_people_give_no_calibration():
    with pytest.raises(scan3d.Scan3dError, match=r"190 pairs of people.*it has 15"):
        scan3d.calibrate(relief(), scan3d.sample_scans() / "gallery.csv")
