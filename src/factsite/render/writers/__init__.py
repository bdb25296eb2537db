"""Serializers for the resolved token tree. They do not read the site."""
