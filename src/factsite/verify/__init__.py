"""Audit of existing output: a built directory, a deployed site or standalone files."""
