"""Arrays that describe one face: whatever needs no second face is made here, once."""
