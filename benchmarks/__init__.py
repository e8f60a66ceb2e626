"""Scripts that measure kgcap, and record what they find in results/."""
