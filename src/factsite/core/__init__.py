"""Shared infrastructure: diagnostics, URLs, file access, and YAML, JSON Schema and CSS parsing."""
