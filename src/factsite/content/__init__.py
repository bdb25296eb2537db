"""Load and parse source pages, before rendering."""
