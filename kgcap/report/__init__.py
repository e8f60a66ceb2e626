"""Self-contained HTML pages: the report of a run, and explanations of captions."""
