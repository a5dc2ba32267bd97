"""Frozen data that every stage shares."""
