"""Outputs that are generated from the whole site rather than from one page."""
