"""The console's pages, except those of the mandate editor."""
