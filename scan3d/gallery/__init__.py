"""The gallery's file: captures, faces and cached templates. All SQL is in this package."""
