"""The resolve step: expand placeholders, links and directives for the current facts."""
