"""The preview: a local host for the site, which rebuilds it as its sources change."""
