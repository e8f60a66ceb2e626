"""The caption models that come with kgcap, one in each file."""
