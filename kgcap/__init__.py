"""Image captioning with word attention and commonsense knowledge."""
