"""What a project is made of: its parameters, presets, paths and stages."""
