"""Turn OpenCV's frontal-face cascade into arrays, and take its licence from it.

python training/copy_cascade.py haarcascade_frontalface_alt.xml     # in Debian's opencv-data
"""

import re
import sys
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from scan3d.baselines.viola_jones import CASCADE


def numbers(element):
    return [float(word) for word in element.text.split()]


def arrays_of(cascade):
    features = [[numbers(box) for box in each.find("rects")] for each in cascade.find("features")]
    boxes = []
    stumps = []
    stage_ends = []
    stage_thresholds = []
    for stage in cascade.find("stages"):
        for stump in stage.find("weakClassifiers"):
            *_, feature, threshold = numbers(stump.find("internalNodes"))
            own = features[int(feature)]
            boxes.append(own + [[0] * 5] * (3 - len(own)))
            stumps.append([threshold, *numbers(stump.find("leafValues"))])
        stage_ends.append(len(stumps))
        stage_thresholds += numbers(stage.find("stageThreshold"))
    return {
        "rectangles": np.array(boxes, np.int32)[..., :4].copy(),
        "weights": np.array(boxes)[..., 4].copy(),
        "stumps": np.array(stumps),
        "stage_ends": np.array(stage_ends),
        "stage_thresholds": np.array(stage_thresholds),
    }


if __name__ == "__main__":
    text = Path(sys.argv[1]).read_text()
    CASCADE.parent.mkdir(exist_ok=True)
    np.savez_compressed(CASCADE, **arrays_of(ElementTree.fromstring(text).find("cascade")))
    notice = re.search(r"<!--\n(.*?)-->", text, re.DOTALL)[1]
    CASCADE.with_name("LICENSE").write_text(textwrap.dedent(notice))
