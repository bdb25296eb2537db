"""The extension API, and the loading of extensions.

A package declares an `Extension` as an entry point in the group `factsite.extensions`. A site
lists the entry points' names under `extensions:` in its facts file, so sources name no code.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from factsite.core.diagnostics import SourceError, format_suggestion
from factsite.core.yaml_loader import YamlFile

ENTRY_POINT_GROUP = "factsite.extensions"


@dataclass(frozen=True)
class Extension[Output = Any, Directive = Any, CodeFilter = Any]:
    """A product's additions to the generator.

    The renderer's callback types are type parameters, because the facts hold extensions and must
    not import the renderer. `factsite.render.resolve.call.RenderExtension` binds them.
    """

    # The source directory of the product's site, which `new` copies.
    sources: Path | None = None
    # Maps a site's root to the new text of each file that `upgrade` must change.
    upgrade: Callable[[Path], Mapping[str, str]] | None = None
    # The facts are published as /.well-known/NAME.json. The default is facts.json.
    manifest_name: str = ""
    # Top-level keys added to those of the facts file, such as constants from the product's code.
    facts: Mapping[str, Any] = field(default_factory=dict)
    # Maps the fact values, keyed by dotted path, to the paths that the manifest must omit.
    unpublished: Callable[[Mapping[str, str]], Sequence[str]] = lambda _: ()
    # Functions that generate files which belong to no page.
    outputs: tuple[Output, ...] = ()
    # The handler of each `::name` line.
    directives: Mapping[str, Directive] = field(default_factory=dict)
    # Functions that map each code block to the blocks that replace it.
    code_filters: tuple[CodeFilter, ...] = ()
    # URL paths of pages that are read offline. Their links use the product's URL as the base.
    portable_pages: tuple[str, ...] = ()
    # Returns the product's audit rules, as subclasses of `ProductRules`.
    rules: Callable[[], Sequence[Any]] = tuple


def load_extensions(source: YamlFile) -> tuple[Extension, ...]:
    """Load the extensions that the facts file `source` lists, in order."""
    names, installed = source.data.get("extensions", []), _find_entry_points()
    for index, name in enumerate(names):
        if name not in installed:
            hint = format_suggestion(name, installed) or " Install its package, or remove the name."
            message = f"No extension named `{name}` is installed.{hint}"
            raise SourceError(source.create_finding(("extensions", index), "bad-fact", message))
    return tuple(installed[name].load() for name in names)


def load_installed_extensions() -> dict[str, Extension]:
    """Load every installed extension, keyed by entry point name."""
    return {name: entry_point.load() for name, entry_point in _find_entry_points().items()}


def list_extension_packages() -> set[str]:
    """Return the top-level packages of the installed extensions, without importing them."""
    return {entry_point.module.partition(".")[0] for entry_point in _find_entry_points().values()}


@cache
def _find_entry_points() -> dict[str, EntryPoint]:
    return {entry_point.name: entry_point for entry_point in entry_points(group=ENTRY_POINT_GROUP)}
