"""Stored region features: the HDF5 file, reusing its rows, and importing published ones."""
