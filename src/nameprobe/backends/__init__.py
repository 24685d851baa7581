"""Back ends turn batches of requests into answers. They know nothing of probes or storage."""
