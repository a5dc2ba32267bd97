"""The head model, the networks, and their loading."""
