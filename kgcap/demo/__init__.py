"""Synthetic scenes, captions and knowledge for the demo."""
