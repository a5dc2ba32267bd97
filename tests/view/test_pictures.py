import io

import made
import numpy as np
import pytest
from PIL import Image

import scan3d
from scan3d.core.errors import require


@pytest.mark.parametrize("kind", ["range", "mesh", "cloud", "photo", "face", "portrait"])
def test_things_draw_themselves(kind):
    things = {
        "range": made.truth(0).scan,
        "mesh": made.mesh(1),
        "cloud": scan3d.Cloud(made.mesh(1).points),
        "photo": made.shot(0).photo,
        "face": made.face(0),
        "portrait": made.portrait(0),
    }
    assert len(np.unique(Image.open(io.BytesIO(things[kind]._repr_png_())))) > 100


def test_results_draw_themselves_and_names_stay_text(gallery):
    gallery.rename("ada", "<script>x</script>")
    page = gallery.identify(made.face(0, 1))._repr_html_()
    assert "&lt;script&gt;" in page and "<script" not in page and "<img" in page
    assert "The same person" in scan3d.compare(made.face(0), made.face(0, 1))._repr_html_()


def test_a_photo_is_shown_beside_the_scan_posed_as_it_is():
    picture = scan3d.compare(made.portrait(0, 1, yaw=12), made.face(0)).picture()
    photo, _, lit, _ = (panel[130:230, 110:190].mean(2).ravel() for panel in np.hsplit(picture, 4))
    assert np.corrcoef(photo, lit)[0, 1] > 0.3


def test_live_views_have_a_pane_for_each_layer():
    pytest.importorskip("pyvista")
    assert made.face(0).plotter().shape == (1, 4)
    with pytest.raises(scan3d.Scan3dError, match="no layer"):
        made.face(0).plotter("wrinkles")


def test_a_missing_extra_says_what_to_install():
    with pytest.raises(scan3d.Scan3dError, match=r"pip install .*\[view\]"):
        require("not_installed", "view")
