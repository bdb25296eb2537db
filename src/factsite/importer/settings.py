"""Read the settings of the site to import, from `mkdocs.yml` or from a directory's layout."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from factsite.core.filesystem import read_text, resolve_project_path
from factsite.core.yaml_loader import YamlFile
from factsite.importer.foreign_yaml import get_list, get_mapping, get_text, load_foreign_yaml
from factsite.importer.slugs import create_vitepress_slug, select_mkdocs_slug_function
from factsite.importer.source_site import (
    MKDOCS,
    NOT_IMPORTED_RULE,
    VITEPRESS,
    Location,
    SourceSite,
    create_source_error,
    find_source_root,
    join_path,
)

_CONFIG_NAMES = ("mkdocs.yml", "mkdocs.yaml")
# Plugins that the generator or the importer replaces. Unconverted syntax is reported per page.
_REPLACED_PLUGINS = frozenset(
    "search redirects llmstxt minify autorefs macros include-markdown section-index exclude".split()
)
# Markdown extensions whose syntax the generator renders or the import converts, or that add none.
_SUPPORTED_EXTENSION = re.compile(
    r"abbr|admonition|attr_list|codehilite|def_list|extra|fenced_code|footnotes|md_in_html"
    r"|sane_lists|smarty|tables|toc|mdx_truly_sane_lists|mdx_include|markdown_include.*|mkautodoc"
    r"|pymdownx\.(?:arithmatex|betterem|blocks\..*|caret|details|emoji|extra|highlight"
    r"|inlinehilite|keys|magiclink|mark|saneheaders|snippets|superfences|tabbed|tasklist|tilde)"
)
_PLUGIN_EFFECTS = {
    "blog": "posts are at their file paths. Add their old URLs to `aliases`",
    "i18n": "translations are ordinary pages. Delete them, and use `translate --import`",
}
_UNSUPPORTED_KEYS = {
    "extra_css": "These stylesheets are written for the old theme, so no page loads them.",
    "extra_javascript": "These scripts are written for the old theme, so no page loads them.",
    "hooks": "Hooks are not run, so what they generate or change is missing.",
    "copyright": "The theme has no copyright line. Add it to a page or a layout.",
}
_MATERIAL_COLORS = {
    "red": "#ef5552",
    "pink": "#e92063",
    "purple": "#ab47bd",
    "deep purple": "#7e56c2",
    "indigo": "#4051b5",
    "blue": "#2094f3",
    "light blue": "#02a6f2",
    "cyan": "#00bdd6",
    "teal": "#009485",
    "green": "#4cae4f",
    "orange": "#ffa724",
    "deep orange": "#ff6e42",
}


def load_source_site(source: Path) -> SourceSite:
    """Read `source`: a MkDocs configuration, a directory with one, or a directory of Markdown."""
    if not source.exists():
        message = "There is no such file or directory. Name a mkdocs.yml or a directory."
        raise create_source_error(Location(str(source)), message)
    source = source.resolve()
    config_path = next(
        filter(Path.is_file, (source, *(source / name for name in _CONFIG_NAMES))), None
    )
    if config_path:
        root = find_source_root(config_path.parent)
        return _load_mkdocs_site(root, config_path.relative_to(root).as_posix())
    return load_directory_site(source)


def load_directory_site(directory: Path) -> SourceSite:
    """Describe the resolved `directory` of Markdown. VitePress's configuration is not read."""
    vitepress_paths = (path / ".vitepress" for path in (directory, directory.parent))
    vitepress_path = next(filter(Path.is_dir, vitepress_paths), None)
    root = find_source_root(vitepress_path.parent if vitepress_path else directory)
    docs_directory = directory.relative_to(root).as_posix()
    site = SourceSite(root, docs_directory, docs_directory, "")
    if vitepress_path:
        site.config_file = vitepress_path.relative_to(root).as_posix()
        site.generator, site.create_slug = VITEPRESS, create_vitepress_slug
        site.has_html_urls = True
        message = "This configuration is code, and is not run. The sidebar follows the directories."
        site.report(Location(site.config_file), NOT_IMPORTED_RULE, "", message)
    return site


def _load_mkdocs_site(root: Path, file: str) -> SourceSite:
    config = _load_config(root, file, ())
    data = config.data
    if not (name := get_text(data.get("site_name"))):
        message = "This is not a MkDocs configuration: it has no `site_name`."
        raise create_source_error(Location(file), message)
    docs_directory = join_path(posixpath.dirname(file), get_text(data.get("docs_dir")) or "docs")
    docs_path = resolve_project_path(root, docs_directory)
    if not docs_path or not docs_path.is_dir():
        message = f"`docs_dir` is {docs_directory}, which is not a directory in {root}."
        raise create_source_error(Location(file, config.get_line("docs_dir")), message)
    theme, plugins = get_mapping(data.get("theme")), _normalize_features(data.get("plugins"))
    features = _normalize_features(data.get("markdown_extensions")) | plugins
    redirects = get_mapping(plugins.get("redirects", {}).get("redirect_maps"))
    exclusion_spec = _compile_exclusions(config, plugins)
    site = SourceSite(
        root,
        file,
        docs_directory,
        name,
        MKDOCS,
        url=get_text(data.get("site_url")),
        summary=get_text(data.get("site_description")),
        language=get_text(theme.get("language") or theme.get("locale")).replace("_", "-") or "en",
        repository_url=get_text(data.get("repo_url")).rstrip("/"),
        has_html_urls=get_text(data.get("use_directory_urls")).lower() in ("false", "no", "off"),
        config=config,
        redirects={old: get_text(new) for old, new in redirects.items()},
        theme=_convert_theme(data),
        features=features,
        variables=get_mapping(data.get("extra")) | {"config": data, "extra": data.get("extra")},
        create_slug=select_mkdocs_slug_function(features.get("toc", {})),
        is_excluded=exclusion_spec.match_file,
    )
    _report_unsupported_settings(site, config, plugins)
    return site


def _load_config(root: Path, file: str, child_files: tuple[str, ...]) -> YamlFile:
    """Load `file`, merged over the file that its `INHERIT` key names."""
    config = load_foreign_yaml(read_text(root, file), file)
    if not (parent_path := get_text(config.data.get("INHERIT"))):
        return config
    parent_file = join_path(posixpath.dirname(file), parent_path)
    if parent_file in (*child_files, file):
        location = Location(file, config.get_line("INHERIT"))
        raise create_source_error(location, "`INHERIT` forms a loop. Remove one.")
    parent = _load_config(root, parent_file, (*child_files, file))
    return replace(config, data=_merge_values(parent.data, config.data))


def _merge_values(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: _merge_values(base.get(key), value) for key, value in override.items()}


def _normalize_features(entries: Any) -> dict[str, dict[str, Any]]:
    """Map each extension or plugin name to its options, from MkDocs' list or mapping form."""
    return {
        re.sub(r"^(markdown\.extensions\.|material/)", "", name): get_mapping(options)
        for entry in get_list(entries)
        for name, options in (
            {entry: None} if isinstance(entry, str) else get_mapping(entry)
        ).items()
    }


def _compile_exclusions(config: YamlFile, plugins: dict[str, dict[str, Any]]) -> GitIgnoreSpec:
    """Compile the patterns of the files that MkDocs doesn't publish."""
    patterns = ["/templates/", *map(get_text, get_list(plugins.get("exclude", {}).get("glob")))]
    if theme_directory := get_text(get_mapping(config.data.get("theme")).get("custom_dir")):
        docs_directory = get_text(config.data.get("docs_dir")) or "docs"
        patterns.append(f"/{posixpath.relpath(theme_directory, docs_directory)}/")
    for key in ("exclude_docs", "draft_docs"):
        for text in map(str, get_list(config.data.get(key))):
            patterns += (line.partition(" #")[0].strip() for line in text.split("\n"))
    try:
        return GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        location = Location(config.file, config.get_line("exclude_docs"))
        raise create_source_error(location, f"An exclusion is invalid: {error}.") from None


def _convert_theme(data: dict[str, Any]) -> dict[str, str]:
    """Return the values for data/theme.yaml. `logo` and `favicon` are still source paths."""
    theme = get_mapping(data.get("theme"))
    palettes = map(get_mapping, get_list(theme.get("palette")))
    colors = (get_text(palette.get("primary")).replace("-", " ") for palette in palettes)
    values = {
        "logo": get_text(theme.get("logo")),
        "favicon": get_text(theme.get("favicon")),
        "accent": next(filter(None, map(_MATERIAL_COLORS.get, colors)), ""),
    }
    return {key: value for key, value in values.items() if value}


def _report_unsupported_settings(
    site: SourceSite, config: YamlFile, plugins: dict[str, dict[str, Any]]
) -> None:
    def report_key(key_path: tuple[str | int, ...], text: str, message: str) -> None:
        site.report(
            Location(config.file, config.get_line(*key_path)), NOT_IMPORTED_RULE, text, message
        )

    for key, message in _UNSUPPORTED_KEYS.items():
        if config.data.get(key):
            report_key((key,), key, message)
    if get_mapping(config.data.get("theme")).get("custom_dir"):
        report_key(("theme", "custom_dir"), "custom_dir", "The old theme's templates are not used.")
    if plugins.get("exclude", {}).get("regex"):
        report_key(("plugins",), "exclude", "`regex` is not applied. Delete the files it matches.")
    for name in _normalize_features(config.data.get("markdown_extensions")):
        if not _SUPPORTED_EXTENSION.fullmatch(name):
            message = "This extension is not converted, so its syntax may be published as text."
            report_key(("markdown_extensions",), name, message)
    for index, name in enumerate(plugins):
        if name not in _REPLACED_PLUGINS:
            key_path = ("plugins", name if isinstance(config.data["plugins"], dict) else index)
            effect = _PLUGIN_EFFECTS.get(name, "its output is missing")
            report_key(key_path, name, f"This plugin is not run, so {effect}.")
