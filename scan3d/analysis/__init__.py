"""What a face shows besides who it is: measurements, expression and change."""
