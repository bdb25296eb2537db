"""Compare the site with its other scenarios and with an earlier version."""
