"""The Markdown parser, with placeholder and directive syntax, and its linter."""
