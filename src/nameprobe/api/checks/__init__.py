"""The steps of `check`: read the inputs, find the names, and derive the result."""
