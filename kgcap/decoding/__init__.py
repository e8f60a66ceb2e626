"""Turning a model's next-word logits into captions."""
