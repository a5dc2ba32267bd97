"""Keeping faces, searching them, and deciding."""
