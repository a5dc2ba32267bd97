"""Enrol one manifest and identify another: python enrol_and_identify.py [GALLERY_CSV PROBES_CSV]"""

import sys

import scan3d

if __name__ == "__main__":
    samples = scan3d.sample_scans()
    known, asked = sys.argv[1:] or (samples / "gallery.csv", samples / "probes.csv")
    with scan3d.Gallery("lab.gallery") as gallery:
        for item, face in scan3d.process_all(known, workers=None):
            if isinstance(face, scan3d.Scan3dError):
                print(face)
            else:
                print(gallery.enroll(item.subject, face))
        for item, face in scan3d.process_all(asked, workers=None):
            if isinstance(face, scan3d.Scan3dError):
                print(face)
            else:
                print(f"{item}: {gallery.identify(face).verdict}")
