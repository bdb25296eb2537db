"""The bundle's scripts and the operator's commands."""
