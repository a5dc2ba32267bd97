import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scan3d import Camera, Scan3dError, Settings
from scan3d.core.pose import head_angles, head_rotation, rotation_matrix


def test_settings_survive_toml():
    settings = Settings(holes="symmetry", identify_far=1e-6, model='C:\\a "b"\\é.npz')
    assert Settings.from_toml(settings.to_toml()) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smothing = 'none'", 'did you mean "smoothing"'),
        ("holes = 'big'", "must be one of"),
        ("clutter = '5'", "must be a number"),
        ("verify_far = 1", "must be a number"),
        ("model = 3", "must be text"),
        ("holes =", "not sound TOML"),
        ("self = 1", "unknown setting"),
    ],
)
def test_a_wrong_setting_says_what_to_write(text, message):
    with pytest.raises(Scan3dError, match=message):
        Settings.from_toml(text)


@pytest.mark.parametrize("seed", range(5))
def test_turn_equals_scipy(seed):
    vector = np.random.default_rng(seed).normal(size=3) * seed
    assert rotation_matrix(vector) == pytest.approx(Rotation.from_rotvec(vector).as_matrix())


def test_head_angles_invert_head_rotation():
    assert head_angles(head_rotation(100, -30, 15)) == pytest.approx((100, -30, 15))


@pytest.mark.parametrize("options", [{}, {"mirrored": True}, {"orthographic": True}])
def test_projection_inverts_back_projection(options):
    camera = Camera(5, 4, 300, 310, 2.2, 1.4, **options)
    pixels = camera.project(camera.back_project(np.random.default_rng(0).uniform(500, 900, (4, 5))))
    assert pixels == pytest.approx(np.dstack(np.meshgrid(range(5), range(4))))
