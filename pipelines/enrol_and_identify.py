"""Enrol one manifest and identify another: python enrol_and_identify.py [GALLERY_CSV PROBES_CSV]"""

import sys

import scan3d

if __name__ == "__main__":
    known, asked = sys.argv[1:] or (
        scan3d.sample_scans() / name for name in ("gallery.csv", "probes.csv")
    )
    with scan3d.Gallery("lab.gallery") as gallery:
        for item, face in scan3d.process_all(known, workers=None):
            print(
                face if isinstance(face, scan3d.Scan3dError) else gallery.enroll(item.subject, face)
            )
        for item, face in scan3d.process_all(asked, workers=None):
            print(
                face
                if isinstance(face, scan3d.Scan3dError)
                else f"{item}: {gallery.identify(face).decision or 'nobody'}"
            )
