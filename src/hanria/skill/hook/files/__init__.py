"""Checks of the files that a tool call accesses. Unlike the evaluator, these read the disk."""
