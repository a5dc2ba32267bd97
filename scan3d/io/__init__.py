"""Files in and out: a module for each family of formats."""
