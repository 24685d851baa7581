"""Models that were trained for one task, as back ends."""
