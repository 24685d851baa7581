"""Show a result: on the terminal, as JSON and as a page."""
