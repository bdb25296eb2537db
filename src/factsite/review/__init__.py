"""Decide which passages need review, and store review records in the ledger."""
