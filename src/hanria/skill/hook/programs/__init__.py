"""The program catalog, and argument analysis based on it.

The catalog is the JSON files in this package. docs/hook-programs.md specifies their format.
"""
