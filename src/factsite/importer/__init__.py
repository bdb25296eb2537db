"""Convert another generator's documentation and translations to a site's sources."""
