"""Load and validate the facts file, with its claims, conditions and scenarios."""
