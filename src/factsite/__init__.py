"""A site generator that checks every page against one facts file."""
