"""Mandate parsing, validation and evaluation."""
