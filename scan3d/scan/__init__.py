"""From a scan to an aligned face. Start with `pipeline.py`."""
