"""Train scan3d/model/data/rowley.npz on simulated photos, bootstrapped on its own false alarms.

python training/train_rowley.py
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from training_run import parse_options, simulate_examples

import scan3d
from scan3d.baselines.rowley import NETWORK, WINDOW, normalised
from scan3d.photo.networks import Pyramid, Square

PEOPLE = 900
FIRST_PERSON = 700_000  # apart from those that tests and benchmarks use
WIDTHS = (48, 16, 1)
EPOCHS = 6
ROUNDS = 4
POSE_SPREAD = (11, 7, 4)  # degrees of yaw, pitch and roll
EXPRESSIONS = ("neutral", "neutral", "neutral", "happiness")

SIDE = 2.0  # of a window, in distances from between the eyes to the mouth
FACES_A_PHOTO = 60
MISSES_A_PHOTO = 240  # windows on the same photo that are off the face, or of another size
JITTER = (0.035, 0.035, 0.07, 0.07)  # x and y in sides, the log of the side, and radians
MISS = (0.25, 0.55)  # a miss is so many sides away, or that far off in the log of its side
# The simulator casts no shadow and draws no lashes. So these places are darkened at random, over
# a width in windows, by up to a share.
DARK_PLACES = {
    ("pu_r", "pu_l"): (0.06, 0.7),
    ("en_r", "en_l"): (0.05, 0.4),
    ("bi_r", "bi_l", "bo_r", "bo_l"): (0.05, 0.4),
    ("sn", "ac_r", "ac_l"): (0.04, 0.55),
    ("ch_r", "sto", "ch_l"): (0.045, 0.5),
}
BLOTCHES = 0.07  # the most that smooth noise changes the log of a window's levels

SCENE = 160  # pixels
SCENES_A_ROUND = 600
LEAVES = (10, 300)
ROUGHNESS = (1, 30)  # grey levels
CLOSE_UPS = 0.3  # the share of the scenes
CLOSE_UP_FACES = (1.7, 5)  # windows across their faces
MOST_WINDOWS = (SCENE // 2) ** 2
MOST_ALARMS = 200  # from one scene


def window_at(picture, square, rng):
    fine = picture.crop(square, 2 * WINDOW, border=cv2.BORDER_REPLICATE)
    window = cv2.resize(fine, (WINDOW, WINDOW), interpolation=cv2.INTER_AREA)
    blotches = cv2.resize(rng.normal(0, rng.uniform(0, BLOTCHES), (7, 7)), (WINDOW, WINDOW))
    window = window * np.exp(blotches) + rng.normal(0, 1.5, window.shape)
    return window[:, :: rng.choice((1, -1))]


def darkened(grey, landmarks, side, rng):
    rows, columns = np.indices(grey.shape, np.float32)
    for names, (width, most) in DARK_PLACES.items():
        share = rng.uniform(0, most)
        for x, y in (landmarks[name] for name in names):
            squares = ((columns - x) / 1.4) ** 2 + (1.4 * (rows - y)) ** 2
            grey = grey * (1 - share * np.exp(-squares / (2 * (width * side) ** 2)))
    return grey.astype(np.float32)


def examples(number):
    """One person's windows, and whether each is of the face."""
    rng = np.random.default_rng(number)
    yaw, pitch, roll = rng.normal(0, POSE_SPREAD)
    beard = 4.0 * (rng.random() < 0.15)
    sitting = scan3d.Sitting(yaw, pitch, roll, str(rng.choice(EXPRESSIONS)), beard=beard)
    shot = scan3d.simulate_photo(FIRST_PERSON + number, sitting, size=SCENE)
    eyes = (shot.landmarks["pu_r"] + shot.landmarks["pu_l"]) / 2
    x, y = (eyes + shot.landmarks["sto"]) / 2
    side = SIDE * np.linalg.norm(eyes - shot.landmarks["sto"])
    grey = cv2.cvtColor(shot.photo.pixels, cv2.COLOR_RGB2GRAY)
    pictures = [Pyramid(darkened(grey, shot.landmarks, side, rng)) for _ in range(6)]

    wide = rng.normal(0, (0.45, 0.45, 0.6, 0.1), (4 * MISSES_A_PHOTO, 4))
    is_miss = (np.hypot(*wide.T[:2]) > MISS[0]) | (np.abs(wide[:, 2]) > MISS[1])
    changes = [*rng.normal(0, JITTER, (FACES_A_PHOTO, 4)), *wide[is_miss][:MISSES_A_PHOTO]]
    windows = []
    for count, (across, down, zoom, turn) in enumerate(changes):
        square = Square(x + across * side, y + down * side, side * np.exp(zoom), turn)
        windows.append(window_at(pictures[count % len(pictures)], square, rng))
    is_face = np.arange(len(windows))[:, None] < FACES_A_PHOTO
    features, has_contrast = normalised(np.array(windows))
    return features.astype(np.float16), is_face[has_contrast].astype(np.float32)


def scene(rng):
    """A picture with no face, but with the statistics of nature: dead leaves, and smooth noise."""
    picture = np.full((SCENE, SCENE), 128, np.uint8)
    for radius in np.sort(SCENE / 80 / rng.uniform(0.03, 1, rng.integers(*LEAVES)))[::-1]:
        box = rng.uniform(0, SCENE, 2), radius * rng.uniform(0.5, 3, 2), rng.uniform(0, 180)
        cv2.ellipse(picture, box, int(rng.integers(256)), cv2.FILLED)
    roughness = np.exp(rng.uniform(*np.log(ROUGHNESS)))
    noise = sum(
        cv2.resize(rng.normal(0, roughness * rng.random(), (cells, cells)), (SCENE, SCENE))
        for cells in (8, 20, 50, 120)
    )
    return cv2.GaussianBlur(picture * rng.uniform(0, 1) + noise, (0, 0), rng.uniform(0.5, 2.5))


def close_up(rng):
    """A head that is far too large for a window, with its neck, ears and hair."""
    person = FIRST_PERSON + int(rng.integers(PEOPLE))
    size = int(2.5 * WINDOW * rng.uniform(*CLOSE_UP_FACES))
    shot = scan3d.simulate_photo(person, seed=int(rng.integers(1000)), size=size)
    grey = cv2.cvtColor(shot.photo.pixels, cv2.COLOR_RGB2GRAY)
    top, left = rng.integers(0, max(size - SCENE, 0) + 1, 2)
    return darkened(grey, shot.landmarks, size / 2.5, rng)[top:, left:]


def false_alarms(logits_of, rng):
    found = []
    for _ in range(SCENES_A_ROUND):
        picture = close_up(rng) if rng.random() < CLOSE_UPS else scene(rng)
        windows = sliding_window_view(picture[:SCENE, :SCENE], (WINDOW, WINDOW))
        features, _ = normalised(windows[::2, ::2])
        logits = logits_of(features)
        worst = np.argsort(-logits)[:MOST_ALARMS]
        found.append(features[worst[logits[worst] > -4]].astype(np.float16))
    return np.concatenate(found)


def main():
    options = parse_options(NETWORK, PEOPLE, EPOCHS)
    features, targets = simulate_examples(examples, options.scans)

    import network
    import optax

    def loss(outputs, targets):
        return optax.sigmoid_binary_cross_entropy(outputs, targets)[:, 0]

    def logits_of(rows):
        if layers is None:
            return rng.random(len(rows))
        padded = np.resize(rows, (MOST_WINDOWS, WINDOW**2))  # JAX compiles anew for each shape
        return np.array(network.forward(layers, padded))[: len(rows), 0]

    rng = np.random.default_rng(0)
    layers = None
    for _ in range(ROUNDS):
        alarms = false_alarms(logits_of, rng)
        print(f"{len(alarms)} windows with no face are added", flush=True)
        features = np.concatenate([features, alarms])
        targets = np.concatenate([targets, np.zeros((len(alarms), 1), np.float32)])
        layers = network.train(
            features, targets, widths=WIDTHS, epochs=options.epochs, loss=loss, metrics={}
        )
    network.save(options.out, layers)


if __name__ == "__main__":
    main()
