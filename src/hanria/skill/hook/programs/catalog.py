"""Looks up programs and subcommands in the JSON catalog files of this package."""

from __future__ import annotations

import json
import os
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    CatalogEntry = dict[str, Any]

UNKNOWN_PROGRAM: CatalogEntry = {"open": True}
_INHERITED_FIELDS = ("operands", "clusters", "flags", "tool", "open")


def find_program(name: str) -> tuple[str, CatalogEntry]:
    """Return a program's canonical name and catalog entry. `Python3.12.exe` is `python`."""
    name = name.lower().removesuffix(".exe").removesuffix(".cmd")
    name = name.rstrip("0123456789.") if name.startswith(("python", "pip", "pypy")) else name
    for catalog_name in ("shell", "git", "tools"):
        if match := _find_entry(_load_catalog(catalog_name), name):
            return match
    return name, UNKNOWN_PROGRAM


def find_subcommand(parent: CatalogEntry, word: str) -> tuple[str, CatalogEntry] | None:
    """Return the canonical name and entry of subcommand `word`, with its inherited fields."""
    if not (match := _find_entry(parent.get("commands", {}), word)):
        return None
    name, entry = match
    parent = {} if entry.get("standalone") else parent
    options = dict(parent.get("options", {}))
    for role, option_names in entry.get("options", {}).items():
        options[role] = f"{options.get(role, '')} {option_names}"
    inherited = {field: parent[field] for field in _INHERITED_FIELDS if field in parent}
    runs = f"{parent.get('runs', '')} {entry.get('runs', '')}"
    return name, inherited | entry | {"options": options, "runs": runs}


def _find_entry(entries: dict[str, CatalogEntry], word: str) -> tuple[str, CatalogEntry] | None:
    """Look up `word`. A key lists the names that share an entry, with aliases: `install|i ci`."""
    for names, entry in entries.items():
        for aliases in parse_alias_groups(names) if word in names else ():
            if word in aliases:
                return aliases[0], entry
    return None


def parse_alias_groups(text: str) -> list[list[str]]:
    """Split `a|b c` into `[["a", "b"], ["c"]]`. Each group's first name is canonical."""
    return [group.split("|") for group in text.split()]


@cache
def _load_catalog(catalog_name: str) -> dict[str, CatalogEntry]:
    with open(os.path.join(os.path.dirname(__file__), f"{catalog_name}.json"), "rb") as source:
        entries: dict[str, CatalogEntry] = json.load(source)
    return entries
