"""Finding the face in a scan, and bringing it into the face frame."""
