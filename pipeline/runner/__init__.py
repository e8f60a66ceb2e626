"""Running stages safely: what each reads and writes, its locks, and its saved progress."""
