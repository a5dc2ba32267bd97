"""From raw scores to a decision. Start with `search.py`."""
