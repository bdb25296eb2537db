"""Check output files and passages against the facts. This package does not import the renderer."""
