"""A gallery as open files that can be enrolled again."""

import re
from collections.abc import Iterator
from pathlib import Path

from scan3d.core.errors import GalleryError
from scan3d.gallery.stored import StoredFaces
from scan3d.io.formats import scan_files
from scan3d.io.images import picture_bytes
from scan3d.io.landmarks import landmark_bytes
from scan3d.io.tables import table_bytes
from scan3d.io.writer import write_files
from scan3d.surface import cylinder

MANIFEST = "gallery.csv"
NAME_IN_FILE = 40  # characters; the number before it is what keeps files apart


def export(faces: StoredFaces, folder: Path) -> Path:
    """A PLY mesh or a PNG crop for each face, its landmarks, and a manifest; all private."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise GalleryError(f"{folder}: the folder is not empty; export into a new one")
        folder.chmod(0o700)  # the files' names say who is enrolled
    except OSError as error:
        raise GalleryError(
            f"{folder}: it cannot be made a private folder ({error.strerror}); choose a new one"
        ) from error
    write_files(_files(faces, folder), private=True)
    return folder / MANIFEST


def _files(faces: StoredFaces, folder: Path) -> Iterator[tuple[Path, bytes]]:
    rows = [("path", "subject", "landmarks", "units")]
    for index, (number, subject) in enumerate(zip(faces.ids, faces.subjects)):
        face = faces[index].aligned
        safe_name = re.sub("[^A-Za-z0-9_-]+", "_", subject)[:NAME_IN_FILE]
        stem = f"{number:05}-{safe_name}"
        table = folder / f"{stem}.landmarks.csv"
        if face.portrait is None:
            mesh = cylinder.grid_mesh(face.measured_radius, face.texture)
            yield from scan_files(folder / f"{stem}.ply", mesh).items()
            yield table, landmark_bytes(table, face.points, face.estimated)
            rows.append((f"{stem}.ply", subject, table.name, "mm"))
        else:
            picture = folder / f"{stem}.png"
            yield picture, picture_bytes(picture, face.portrait.pixels)
            yield table, landmark_bytes(table, face.portrait.landmarks, face.estimated)
            rows.append((picture.name, subject, "", ""))
    yield folder / MANIFEST, table_bytes(rows)
