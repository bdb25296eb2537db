"""Render pages as HTML and Markdown from one resolved token tree."""
