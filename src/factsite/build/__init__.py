"""The build: rendering each source, the cache, the audit step and publishing."""
