"""Clean and align every scan in a folder: python align_folder.py [FOLDER] [OUT]"""

import sys
from pathlib import Path

import scan3d

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else scan3d.sample_scans() / "enrol"
    out = Path(sys.argv[2] if sys.argv[2:] else "aligned")
    for item, face in scan3d.process_all(folder, workers=None):
        if isinstance(face, scan3d.Scan3dError):
            print(face)
            continue
        name = item.path.relative_to(folder)
        scan3d.write(out / f"{name}.aligned.ply", face.mesh)
        print(f"{name}: {face.quality.coverage:.0%} covered, noise {face.quality.noise:.2f} mm")
