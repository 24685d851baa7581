"""Read the user's files and the built-in lists. Every file goes through `tables.read_table`."""
