"""Run folders: the store of answers, and the runner that fills it."""
