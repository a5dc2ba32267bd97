"""The head model, and the scanner simulated on it."""
