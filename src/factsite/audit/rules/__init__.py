"""The audit rules for claims, values and links."""
