"""Caption files and their division into splits."""
