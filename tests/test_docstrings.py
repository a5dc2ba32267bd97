"""Every public function has an example, and every example runs."""

import doctest
import inspect
import shutil
from pathlib import Path

import numpy as np
import pytest

import scan3d

PUBLIC = {name: getattr(scan3d, name) for name in scan3d.__all__}
PUBLIC = {name: thing for name, thing in PUBLIC.items() if not name.endswith("Error")}
# The first two need a screen, and the others do too little to show.
NO_EXAMPLE = ("show", "plotter", "close", "known", "check_not_empty")
for owner in scan3d.Face, scan3d.Gallery:
    for name, method in inspect.getmembers(owner, inspect.isfunction):
        if not name.startswith("_") and name not in NO_EXAMPLE:
            PUBLIC[f"{owner.__name__}.{name}"] = method
EXTRAS = {"to_open3d": "open3d", "to_pyvista": "pyvista"}


@pytest.fixture(scope="module")
def sample_gallery(tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "lab.gallery"
    with scan3d.Gallery(path) as gallery:
        for item in scan3d.list_inputs([scan3d.sample_scans() / "gallery.csv"]):
            gallery.enroll(item.subject, item)
    return path


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, sample_gallery, tmp_path, monkeypatch):
    if name in EXTRAS:
        pytest.importorskip(EXTRAS[name], exc_type=ImportError)
    monkeypatch.chdir(tmp_path)
    with scan3d.Gallery(shutil.copy(sample_gallery, tmp_path)) as gallery:
        names = {"scan3d": scan3d, "np": np, "Path": Path}
        if name.startswith("Gallery."):
            names |= {"gallery": gallery, "samples": scan3d.sample_scans()}
        example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
        assert any(step.want for step in example.examples), "it has no example with a result"
        assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed
