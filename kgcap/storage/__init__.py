"""Files, arrays, digests and downloads."""
