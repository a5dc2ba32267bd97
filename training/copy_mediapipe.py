"""Take the two face networks and their licence from the makers' wheel.

python training/copy_mediapipe.py WHEEL     # from: pip download --no-deps mediapipe==0.10.21
"""

import sys
from pathlib import PurePosixPath
from zipfile import ZipFile

from scan3d.model.head import DATA

MEMBERS = (
    "mediapipe/modules/face_detection/face_detection_short_range.tflite",
    "mediapipe/modules/face_landmark/face_landmark.tflite",
    "mediapipe-0.10.21.dist-info/LICENSE",
)

if __name__ == "__main__":
    with ZipFile(sys.argv[1]) as wheel:
        for member in MEMBERS:
            destination = DATA / "mediapipe" / PurePosixPath(member).name
            destination.write_bytes(wheel.read(member))
