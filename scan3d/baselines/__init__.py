"""The classic 2D systems, on the public protocols for matchers, detectors and landmarkers."""
