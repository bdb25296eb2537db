"""Heuristic detection and masking of credentials in JSON documents."""
