"""The public names: thin fronts on the stages."""
