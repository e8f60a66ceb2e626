"""Writing captions where people use them."""
