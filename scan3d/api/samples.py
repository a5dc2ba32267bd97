"""The sample scans that ship."""

from pathlib import Path


def sample_scans() -> Path:
    """The folder of simulated sample scans.

    >>> (scan3d.sample_scans() / "gallery.csv").is_file()
    True
    """
    package = Path(__file__).parent.parent
    installed = package / "sample_scans"
    return installed if installed.is_dir() else package.parent / "sample_scans"
