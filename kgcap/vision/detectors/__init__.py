"""Networks that find and name the objects in a photo."""
