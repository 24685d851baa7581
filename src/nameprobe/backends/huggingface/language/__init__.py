"""Language models as back ends."""
