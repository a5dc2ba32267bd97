"""Geometry that holds for any surface."""
