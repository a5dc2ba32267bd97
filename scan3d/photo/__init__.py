"""Faces in photographs: finding them, and their camera, shape, light and texture."""
