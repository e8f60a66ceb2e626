"""From photos to regions: boxes, classes, scores and features."""
