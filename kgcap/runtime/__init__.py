"""Devices, processes, threads, progress bars and pretrained models."""
