"""The sample scans that ship."""

from pathlib import Path


def sample_scans() -> Path:
    """The folder of simulated sample scans."""
    package = Path(__file__).parent.parent
    return next(
        folder
        for folder in (package / "sample_scans", package.parent / "sample_scans")
        if folder.is_dir()
    )
