"""Matching methods, a module each."""
