"""Caption models, and the folder in which one is stored."""
