"""Detect Markdown that would render incorrectly. Each error is a (line, message) pair."""
