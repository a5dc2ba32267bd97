"""Removing noise, spikes, holes and clutter."""
