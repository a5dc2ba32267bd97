"""Made-up people, sensors, occluders and whole sets."""
