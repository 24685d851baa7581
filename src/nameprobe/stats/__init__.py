"""Pure, seeded statistics."""
