"""Local models, run with transformers. Importing anything below this package loads torch."""
