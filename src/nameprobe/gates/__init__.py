"""`--fail-if`: conditions on findings, decided by their intervals."""
