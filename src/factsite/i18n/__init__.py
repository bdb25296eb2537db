"""Read and update gettext translation catalogs."""
