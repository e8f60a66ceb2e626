"""Caption files and splits; finding, checking and decoding photos."""
