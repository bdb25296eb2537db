"""Shell analysis: `parser` builds a syntax tree, and `interpreter` finds the commands in it."""
