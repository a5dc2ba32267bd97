"""A gallery as open files that can be enrolled again."""

import re
from pathlib import Path

from scan3d.core.errors import GalleryError
from scan3d.gallery.stored import StoredFaces
from scan3d.io.files import writing
from scan3d.io.formats import write
from scan3d.io.images import write_picture
from scan3d.io.landmarks import write_landmarks
from scan3d.io.tables import write_table
from scan3d.surface import cylinder


def export(faces: StoredFaces, folder: Path) -> Path:
    """A PLY mesh or a PNG crop for each face, its landmarks, and the manifest `gallery.csv`."""
    with writing(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        if any(folder.iterdir()):
            raise GalleryError(f"{folder}: the folder is not empty; export into a new one")
    rows = []
    for index, (number, subject) in enumerate(zip(faces.ids, faces.subjects)):
        face, stem = (
            faces.face(index),
            f"{number:05}-{re.sub('[^A-Za-z0-9_-]+', '_', subject)[:40]}",
        )
        name = f"{stem}.ply" if face.metric else f"{stem}.png"
        if face.portrait is None:
            write(folder / name, cylinder.grid_mesh(face.measured_radius, face.texture))
        else:
            write_picture(folder / name, face.portrait.pixels)
        write_landmarks(
            folder / f"{stem}.landmarks.csv",
            face.points if face.portrait is None else face.portrait.landmarks,
            estimated=face.estimated,
        )
        rows.append(
            (
                name,
                subject,
                f"{stem}.landmarks.csv" if face.metric else "",
                "mm" if face.metric else "",
            )
        )
    write_table(folder / "gallery.csv", ("path", "subject", "landmarks", "units"), rows)
    return folder / "gallery.csv"
