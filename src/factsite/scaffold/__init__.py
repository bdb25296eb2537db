"""Create a site's sources, and migrate those of an earlier release."""
