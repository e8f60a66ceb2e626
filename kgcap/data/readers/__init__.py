"""One file for each format of captions, and what they share: `reading`, `table`, `columns`."""
