"""Tracked facts, and the matcher that finds their stale values in documents."""
