"""The default theme: its settings, navigation tree, labels, layouts and style sheets."""

from pathlib import Path

THEME_DIRECTORY = Path(__file__).parent
