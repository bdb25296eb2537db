"""Locate the package's data files."""

from importlib.resources import files
from pathlib import Path

# Callers need filesystem paths, and installers unpack wheels, so no `as_file` context is needed.
PACKAGE_DIRECTORY = Path(str(files("hanria"))).resolve()
_BUNDLED_SOURCES = PACKAGE_DIRECTORY / "sources"
# The site's sources: package data in a wheel, and the repository root in a checkout.
SOURCES_DIRECTORY = _BUNDLED_SOURCES if _BUNDLED_SOURCES.is_dir() else PACKAGE_DIRECTORY.parents[1]
