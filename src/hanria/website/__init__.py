"""The generator extension for HANRIA's site: downloads, computed examples and audit rules."""
