"""The shared trainer, the file that it writes, and the two losses."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

jax = pytest.importorskip("jax")
pytest.importorskip("optax")

import network  # noqa: E402
import train_detector  # noqa: E402
import train_landmark_regressor  # noqa: E402

from scan3d.model import networks  # noqa: E402


def squared_error(outputs, targets):
    return ((outputs - targets) ** 2).sum(axis=1)


def loss_and_gradient(loss, outputs, targets):
    gradient = jax.grad(lambda outputs: loss(outputs, targets).sum())
    return np.asarray(jax.jit(loss)(outputs, targets)), np.asarray(jax.jit(gradient)(outputs))


def test_the_trainer_fits_a_known_function_of_features_that_are_not_centred():
    features = np.random.default_rng(0).normal(5, 1, (4096, 2)).astype(np.float32)
    targets = np.abs(features[:, :1] - features[:, 1:])
    layers = network.train(
        features, targets, widths=(32, 32, 1), epochs=40, loss=squared_error, metrics={}
    )
    errors = network.forward(layers, features) - targets
    assert np.abs(errors).mean() < 0.05 * targets.std()


def test_the_trainer_refuses_less_than_one_batch():
    few = np.zeros((network.BATCH_SIZE - 1, 1), np.float32)
    with pytest.raises(ValueError, match="one batch"):
        network.train(few, few, widths=(1,), epochs=1, loss=squared_error, metrics={})


def test_the_product_runs_a_saved_network_as_jax_does(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    layers = [
        (weights, rng.normal(size=bias.shape).astype(np.float32))
        for weights, bias in network.initial_layers((6, 16, 8, 3), rng)
    ]
    features = rng.normal(size=(20, 6)).astype(np.float32)
    network.save(tmp_path / "saved_by_a_test.npz", layers)
    monkeypatch.setattr(networks, "DATA", tmp_path)

    outputs = networks.run_network("saved_by_a_test", features)
    # The file is in half precision.
    np.testing.assert_allclose(outputs, network.forward(layers, features), atol=5e-3)


def test_the_detectors_loss_is_least_at_the_true_pose_with_full_confidence():
    rng = np.random.default_rng(0)
    targets = np.c_[np.ones(50), rng.normal(size=(50, 12))]
    truth = np.c_[np.full(50, 20), targets[:, 1:]]
    least, gradient = loss_and_gradient(train_detector.loss, truth, targets)
    np.testing.assert_allclose(least, 0, atol=1e-6)
    np.testing.assert_allclose(gradient, 0, atol=1e-6)

    for logit in -3, 0, 3:
        wrong = np.c_[np.full(50, logit), rng.normal(targets[:, 1:], 0.1)]
        losses, _ = loss_and_gradient(train_detector.loss, wrong, targets)
        assert (losses > least + 0.01).all()


def test_off_a_face_the_detector_learns_only_to_lose_confidence():
    outputs = np.random.default_rng(0).normal(size=(50, 13))
    _, gradient = loss_and_gradient(train_detector.loss, outputs, np.zeros((50, 13)))
    assert (gradient[:, 0] > 0).all()
    assert not gradient[:, 1:].any()


def test_the_regressors_loss_is_least_at_the_true_step():
    steps = np.linspace(-1, 3, 41)
    outputs = np.c_[steps, steps, np.zeros((41, 2))]
    losses, gradient = loss_and_gradient(train_landmark_regressor.loss, outputs, np.ones((41, 2)))
    assert steps[losses.argmin()] == pytest.approx(1)
    np.testing.assert_allclose(gradient[losses.argmin(), :2], 0, atol=1e-6)


def test_the_regressors_loss_is_least_where_the_expected_error_is_the_error():
    scales = 0.5 * np.geomspace(0.01, 100, 41)
    outputs = np.c_[np.full((41, 2), 0.5), np.log(scales), np.log(scales)]
    losses, _ = loss_and_gradient(train_landmark_regressor.loss, outputs, np.zeros((41, 2)))
    assert scales[losses.argmin()] == pytest.approx(0.5)


def test_a_worker_that_imports_the_scripts_does_not_import_jax():
    folder = str(Path(network.__file__).parent)
    code = (
        f"import sys; sys.path.insert(0, {folder!r});"
        "import train_detector, train_landmark_regressor;"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
