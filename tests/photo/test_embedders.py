"""Face networks: small ONNX files that compare pixels stand in for the trained ones."""

import hashlib
import os
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import cv2
import made
import numpy as np
import pytest

import scan3d
from scan3d import Scan3dError
from scan3d.evaluation.network_choice import load_embedder
from scan3d.matchers.embedding import Embedding
from scan3d.model.embedders import Embedder, fisher
from scan3d.model.network_files import DLIB_WEIGHTS
from scan3d.scoring.calibration import curve_of
from scan3d.scoring.cohort import student_deviates

CELLS = 28  # across the crop


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """A protocol buffer, from pairs of a field's number and its value."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def declared(name, shape):
    dimensions = message(*((1, message((1, size))) for size in shape))
    return message((1, name), (2, message((1, message((1, 1), (2, dimensions))))))


def onnx(*layers):
    """A chain of layers, each an operator, its constant inputs and its attributes."""
    graph = [(2, "chain"), (11, declared("0", (1, 3, 112, 112)))]
    for step, (operator, constants, attributes) in enumerate(layers):
        node = [(1, str(step)), (2, str(step + 1)), (4, operator)]
        for number, constant in enumerate(constants):
            values = np.array(constant, np.float32, ndmin=1)
            name = f"constant{step}.{number}"
            shape = [(1, size) for size in values.shape]
            graph.append((5, message(*shape, (2, 1), (8, name), (9, values.tobytes()))))
            node.append((1, name))
        for name, numbers in attributes.items():
            node.append((5, message((1, name), (20, 7), *((8, n) for n in numbers))))
        graph.append((1, message(*node)))
    graph.append((12, declared(str(len(layers)), ())))
    return message((1, 7), (7, message(*graph)), (8, message((2, 13))))


def layer(operator, *constants, **attributes):
    return operator, constants, attributes


def pooling(side):
    return layer("AveragePool", kernel_shape=(side, side), strides=(side, side))


def projection(inputs, outputs, seed=0):
    weights = np.random.default_rng(seed).normal(size=(inputs, outputs))
    return layer("Flatten"), layer("MatMul", weights)


def recogniser(*scaling, seed=0, outputs=128):
    """Like a trained network, it works only for inputs from -1 to 1: others saturate it."""
    pixels = layer("Relu"), layer("Tanh"), pooling(112 // CELLS)
    return onnx(*scaling, *pixels, *projection(3 * CELLS**2, outputs, seed))


UNFIT = {
    "three numbers": (recogniser(outputs=3), "1x3 numbers, which is no embedding"),
    "a map": (onnx(pooling(4)), "1x3x28x28 numbers, which is no embedding"),
    "colour alone": (onnx(pooling(112), *projection(3, 128)), "does not tell drawn faces"),
    "one answer": (recogniser(layer("Mul", 0), layer("Add", 1)), "does not tell drawn faces"),
    "no answer": (recogniser(layer("Mul", 0)), "does not tell drawn faces"),
    "not finite": (onnx(pooling(16), layer("Flatten"), layer("Mul", np.nan)), "not finite"),
    "another size": (onnx(pooling(8), *projection(3 * 24**2, 64)), "112x112|OpenCV can read"),
    "not ONNX": (b"version https://git-lfs", "not an ONNX network"),
    "empty": (b"", "not an ONNX network"),
}


def saved(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return str(path)


def vector(name, person=0):
    return load_embedder(name).embed(made.portrait(person).aligned.portrait)


@pytest.mark.parametrize("kind", UNFIT)
def test_a_network_that_does_not_recognise_faces_is_refused(kind, tmp_path):
    data, cause = UNFIT[kind]
    with pytest.raises(Scan3dError, match=rf"a\.onnx: .*({cause})"):
        load_embedder(saved(tmp_path / "a.onnx", data))


@pytest.mark.parametrize(
    "scaling",
    [(layer("Sub", 127.5), layer("Mul", 1 / 127.5)), (layer("Mul", 2), layer("Sub", 1))],
    ids=["0 to 255", "0 to 1"],
)
def test_a_network_is_fed_the_range_that_it_expects(scaling, tmp_path):
    plain = saved(tmp_path / "plain.onnx", recogniser())
    own = saved(tmp_path / "own.onnx", recogniser(*scaling))
    assert vector(own) == pytest.approx(vector(plain), abs=1e-4)


@pytest.mark.parametrize("offset", [0, 1], ids=["centred", "all faces alike"])
def test_an_accepted_network_gives_strangers_low_scores(offset, tmp_path):
    embedder = load_embedder(saved(tmp_path / "a.onnx", recogniser(layer("Add", offset))))
    shots = [made.shot(person) for person in range(20, 30)]
    vectors = np.array([embedder.embed_picture(s.photo.pixels, s.landmarks) for s in shots])
    curve = curve_of(Embedding(embedder), "", "photo-photo")
    cosines = (vectors @ vectors.T)[np.triu_indices(len(shots), 1)]
    assert student_deviates(curve.standardised(fisher(cosines), {}), np.empty(0), 0).max() < 2.5


@pytest.mark.parametrize("hub", [False, True], ids=["folder", "Hugging Face"])
def test_the_recogniser_of_a_pack_is_used(hub, tmp_path, monkeypatch):
    for number, (data, _) in enumerate(UNFIT.values()):
        saved(tmp_path / f"{number}.onnx", data)
    saved(tmp_path / "recognition" / "a_long_name.onnx", recogniser())
    download = SimpleNamespace(snapshot_download=lambda *_, **__: tmp_path)
    monkeypatch.setitem(sys.modules, "huggingface_hub", download)
    embedder = load_embedder("someone/pack" if hub else str(tmp_path))
    assert embedder.digest == hashlib.sha256(recogniser()).hexdigest()


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_the_better_of_two_recognisers_is_used(names, tmp_path):
    weak = saved(tmp_path / f"{names[0]}.onnx", recogniser(outputs=16))
    better = saved(tmp_path / f"{names[1]}.onnx", recogniser(outputs=512))
    assert load_embedder(weak).digest != load_embedder(better).digest
    assert load_embedder(str(tmp_path)).digest == load_embedder(better).digest


def test_a_pack_with_no_recogniser_is_refused_file_by_file(tmp_path):
    saved(tmp_path / "age.onnx", UNFIT["three numbers"][0])
    saved(tmp_path / "skin.onnx", UNFIT["colour alone"][0])
    with pytest.raises(Scan3dError, match=r"age\.onnx: .*no embedding.*skin\.onnx: .*not tell"):
        load_embedder(str(tmp_path))


def replace_quietly(path, data):
    """As `cp -p` might: the same name, size and time of writing."""
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of change")
def test_a_replaced_network_leaves_no_old_vectors(tmp_path):
    def scores(gallery):
        return gallery.identify(made.portrait(2), method="embedding").candidates

    count_of_vectors = "SELECT count(*) FROM template_sets WHERE name LIKE 'embedding%'"
    name = saved(tmp_path / "a.onnx", recogniser())
    other = saved(tmp_path / "b.onnx", recogniser(seed=1))
    with scan3d.Gallery(tmp_path / "fresh", embedding=other) as fresh:
        fresh.enroll("ada", made.portrait(0))
        wanted = scores(fresh)
    with scan3d.Gallery(tmp_path / "g", embedding=name) as gallery:
        gallery.enroll("ada", made.portrait(0))
        assert scores(gallery) != wanted
        replace_quietly(tmp_path / "a.onnx", recogniser(seed=1))
        assert scores(gallery) == wanted
    with scan3d.Gallery(tmp_path / "g", embedding=name) as reopened:
        assert scores(reopened) == wanted
    with closing(sqlite3.connect(tmp_path / "g")) as file:
        assert file.execute(count_of_vectors).fetchone() == (1,)


def test_the_embedding_matcher_conforms(tmp_path):
    scan3d.check_matcher("embedding", embedding=saved(tmp_path / "a.onnx", recogniser()))


@pytest.mark.parametrize(("face", "runs"), [(made.face, 6), (made.portrait, 6)])
def test_no_picture_of_a_face_is_embedded_twice(face, runs):
    crops = []

    def network(crop):
        crops.append(crop.tobytes())
        return crop.mean((1, 2))

    Embedding(Embedder("", "arcface", None, network)).template(face(0))
    assert len(crops) == len({*crops}) == runs


def test_other_dlib_weights_are_noticed_and_tried(tmp_path, monkeypatch):
    def network(path):
        side = (tmp_path / DLIB_WEIGHTS).stat().st_size

        def shrunk(crop):
            return cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA) - 127.5

        return SimpleNamespace(compute_face_descriptor=shrunk)

    monkeypatch.setitem(sys.modules, "dlib", SimpleNamespace(face_recognition_model_v1=network))
    for side in 30, 25:
        saved(tmp_path / DLIB_WEIGHTS, bytes(side))
        assert len(vector(str(tmp_path))) == 3 * side**2
    saved(tmp_path / DLIB_WEIGHTS, bytes(1))
    with pytest.raises(Scan3dError, match="does not tell"):
        load_embedder(str(tmp_path))


def test_a_network_is_hashed_and_tried_once(tmp_path, monkeypatch):
    name = saved(tmp_path / "a.onnx", recogniser())
    embedder = load_embedder(name)
    monkeypatch.delattr(hashlib, "file_digest")
    assert load_embedder(name) is embedder
