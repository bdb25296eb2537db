"""Installation of the hook in a host's settings, and the `coding-agent` mandate template."""
