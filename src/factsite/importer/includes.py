"""Replace other generators' includes with the included text."""

import posixpath
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from factsite.content.includes import MAX_INCLUDED_CHARACTERS, MAX_INCLUDES
from factsite.content.secret_scan import reject_secret_file
from factsite.core.diagnostics import SourceError
from factsite.core.filesystem import read_text
from factsite.importer.foreign_yaml import get_list, get_text
from factsite.importer.front_matter import FRONT_MATTER
from factsite.importer.page_text import iterate_fenced_lines
from factsite.importer.source_site import (
    MKDOCS,
    NOT_IMPORTED_RULE,
    Location,
    SourceSite,
    create_source_error,
    join_path,
)
from factsite.importer.templates import get_template_delimiters
from factsite.markdown.parser import MAX_NESTING

type Line = tuple[str, Location]
_SNIPPET_LINE_PATTERN = re.compile(r"""([ \t>]*)(;*)-+8<-+(?:[ \t]+(["'])(.+)\3)?[ \t]*""")
_SECTION_MARKER = re.compile(r"(?<!;)-+8<-+[ \t]+\[ *(start|end) *: *([\w-]+) *\]")
_REGION_MARKER = re.compile(r"#? ?(end)?region\b[ \t]*([\w*-]*)")
_BRACE_INCLUDE = re.compile(
    r"([ \t>]*)\{!>?\s*([^\s!]+)(?:\s+(?:ln:|!?lines=)([\d,-]+))?\s*!?\}\s*"
)
_TAG_INCLUDE = re.compile(
    r"""([ \t>]*)\{%-?\s*include(?:-markdown)?\s+(["'])(.+?)\2(.*?)-?%\}\s*"""
)
_TAG_OPTION = re.compile(r"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|(\S+))""")
_CODE_IMPORT = re.compile(
    r"([ \t>]*)<<< *([^\s#{\[]+)(?:#([\w-]+))? *(?:\{([\d,-]*) *([^}]*)\})? *(\[.*\])?\s*"
)
_VARIANT_INCLUDE = re.compile(r"([ \t>]*)\{\* *(\S+)((?: +\w+\[[^\]]*\])*) *\*\}\s*")
_COMMENT_INCLUDE = re.compile(
    r"([ \t>]*)<!--\s*@include:\s*([^\s#{]+?)(?:#([\w-]+))?(?:\{(\d*),(\d*)\})?\s*-->\s*"
)


class _Include(NamedTuple):
    indent: str
    candidates: list[str]  # Paths to try. The first existing file is included.
    section: str = ""  # The name of a marked section or region.
    ranges: str = ""  # Inclusive line ranges, as in `1:3,5:`.
    options: frozendict[str, str] = frozendict()  # The `include-markdown` tag's options.
    fence_info: str | None = None  # Set if the file is shown as code.


class IncludeExpander:
    """Expand the includes of one page, within the generator's limits for includes."""

    def __init__(self, site: SourceSite) -> None:
        self._site = site
        self._file_count = self._character_count = 0
        self._snippet_options = site.features.get("pymdownx.snippets")
        self._has_brace_includes = any("include" in name for name in site.features)

    def expand_page(self, lines: list[Line], file: str) -> list[Line]:
        """Return `lines`, the body of `file`, with every include expanded."""
        appended_paths = get_list((self._snippet_options or {}).get("auto_append"))
        for path in map(get_text, appended_paths):
            lines = [*lines, ("", Location(file)), (f'--8<-- "{path}"', Location(file))]
        return list(self._expand_lines(lines, (file,)))

    def _expand_lines(self, lines: list[Line], include_stack: tuple[str, ...]) -> Iterator[Line]:
        lines = list(_join_multiline_tags(lines))
        fenced_indexes = set(iterate_fenced_lines([text for text, _ in lines]))
        in_snippet_block = False
        for index, (text, location) in enumerate(lines):
            is_fenced = index in fenced_indexes
            # MkDocs expands snippets in code too, but only if the extension is enabled.
            has_snippets = self._snippet_options is not None or (
                self._site.generator != MKDOCS and not is_fenced
            )
            snippet = _SNIPPET_LINE_PATTERN.fullmatch(text) if has_snippets else None
            if snippet and snippet[2]:
                yield text.replace(";", "", 1), location
            elif snippet and not snippet[4]:
                in_snippet_block = not in_snippet_block
            elif snippet or (in_snippet_block and text.strip()):
                path = snippet[4] if snippet else text.strip()
                indent = snippet[1] if snippet else text.removesuffix(text.lstrip())
                if not path.startswith(";"):
                    yield from self._read_included_file(
                        self._parse_snippet(indent, path), text, location, include_stack
                    )
            elif include := self._parse_include(text, location.file, is_fenced):
                yield from self._read_included_file(include, text, location, include_stack)
            elif not (has_snippets and _SECTION_MARKER.search(text)):
                yield text, location

    def _parse_snippet(self, indent: str, reference: str) -> _Include:
        path, _, selector = reference.strip().partition(":")
        base_paths = get_list((self._snippet_options or {}).get("base_path")) or ["."]
        directories = [self._site.get_config_directory(), ".", self._site.docs_directory]
        candidates = [
            join_path(directory, get_text(base_path), path)
            for directory in directories
            for base_path in base_paths
        ]
        if re.fullmatch(r"[\d:,]*", selector):
            ranges = (part if ":" in part else f"{part}:" for part in selector.split(","))
            return _Include(indent, candidates, ranges=",".join(ranges))
        return _Include(indent, candidates, section=selector)

    def _parse_include(self, text: str, file: str, is_fenced: bool) -> _Include | None:
        site = self._site

        def list_candidates(path: str) -> list[str]:
            directories = [
                posixpath.dirname(file),
                site.docs_directory,
                site.get_config_directory(),
            ]
            if path.startswith("@"):
                directories, path = directories[1:], path.lstrip("@/")
            for name, options in site.features.items():
                if "include" in name or name == "macros":
                    base_path = get_text(options.get("base_path") or options.get("include_dir"))
                    directories.append(join_path(site.get_config_directory(), base_path))
            return [join_path(directory, path) for directory in directories]

        if self._has_brace_includes and (match := _BRACE_INCLUDE.fullmatch(text)):
            ranges = _expand_single_lines(match[3] or "")
            return _Include(match[1], list_candidates(match[2]), ranges=ranges)
        has_tags = not is_fenced or site.features.keys() & {"include-markdown", "macros"}
        if has_tags and (match := _TAG_INCLUDE.fullmatch(self._normalize_delimiters(text))):
            options = {key: "".join(values) for key, *values in _TAG_OPTION.findall(match[4])}
            return _Include(match[1], list_candidates(match[3]), options=frozendict(options))
        if not is_fenced and (match := _CODE_IMPORT.fullmatch(text)):
            indent, path, region, highlights, language, title = match.groups("")
            language = language.strip() or posixpath.splitext(path)[1][1:]
            title = title or f"[{posixpath.basename(path)}]"
            info = f"{language}{f'{{{highlights}}}' if highlights else ''} {title}"
            return _Include(indent, list_candidates(path), region, fence_info=info)
        if not is_fenced and (match := _VARIANT_INCLUDE.fullmatch(text)):
            return _parse_variant_include(match, list_candidates(match[2]))
        if not is_fenced and (match := _COMMENT_INCLUDE.fullmatch(text)):
            indent, path, region, start, end = match.groups("")
            return _Include(indent, list_candidates(path), region, f"{start}:{end}")
        return None

    def _normalize_delimiters(self, text: str) -> str:
        start, end = get_template_delimiters(self._site, "block")
        return text.replace(start, "{%").replace(end, "%}")

    def _read_included_file(
        self, include: _Include, text: str, location: Location, include_stack: tuple[str, ...]
    ) -> Iterator[Line]:
        try:
            file, lines = self._select_lines(include, include_stack)
        except LookupError as error:
            self._site.report(location, NOT_IMPORTED_RULE, text, f"This include failed: {error}")
            comment = " ".join(text.replace("--", "").split())
            yield f"{include.indent}<!-- Not imported: {comment} -->", location
            return
        self._file_count += 1
        self._character_count += sum(len(line) for line, _ in lines)
        if self._file_count > MAX_INCLUDES or self._character_count > MAX_INCLUDED_CHARACTERS:
            limits = f"{MAX_INCLUDES} files and {MAX_INCLUDED_CHARACTERS >> 20} MiB"
            message = f"This page exceeds the include limits of {limits}. Split the page."
            raise create_source_error(Location(include_stack[0]), message)
        if include.fence_info is None:
            lines = list(self._expand_lines(lines, (*include_stack, file)))
        else:
            code = textwrap.dedent("\n".join(line for line, _ in lines))
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
            fenced_lines = [fence + include.fence_info, *code.split("\n"), fence]
            lines = [(line, location) for line in fenced_lines]
        yield from ((include.indent + line, line_location) for line, line_location in lines)

    def _select_lines(
        self, include: _Include, include_stack: tuple[str, ...]
    ) -> tuple[str, list[Line]]:
        """Return the included file and its selected lines. Raises LookupError with the cause."""
        root = self._site.root
        file = next((file for file in include.candidates if (root / file).is_file()), None)
        if file is None:
            raise LookupError("the file is not in the repository, and URLs are not fetched.")
        if (file in include_stack and not include.section) or len(include_stack) > MAX_NESTING:
            raise LookupError(f"includes form a loop, or are nested more than {MAX_NESTING} deep.")
        try:
            text = read_text(root, file)
            reject_secret_file(file, text)
        except SourceError as error:
            raise LookupError(error.findings[0].message) from None
        start, end = 0, len(text.rstrip("\n"))
        if file.endswith(".md") and not include.ranges.strip(":"):
            start = match.end() if (match := FRONT_MATTER.match(text)) else 0
        if marker := include.options.get("start", "").replace("\\n", "\n"):
            if marker not in text:
                raise LookupError(f"{file} has no `{marker}`.")
            start = text.index(marker) + len(marker)
        if marker := include.options.get("end", "").replace("\\n", "\n"):
            end = text.index(marker, start) if marker in text[start:] else end
        lines = split_lines(text[start:end], Location(file, text.count("\n", 0, start) + 1))
        if include.section:
            lines = _select_section(lines, include.section, file)
        if include.ranges:
            bounds = [part.split(":") for part in include.ranges.split(",")]
            lines = [
                line
                for first, *remaining_bounds in bounds
                for line in lines[
                    max(int(first or 1) - 1, 0) : int("".join(remaining_bounds[:1]) or len(lines))
                ]
            ]
        return file, lines


def _parse_variant_include(match: re.Match[str], candidates: list[str]) -> _Include:
    """Parse `{* a.py ln[1:9] hl[2,4:5] *}` of the `markdown_include_variants` extension."""
    options = dict(re.findall(r"(ln|hl)\[([\d:,]*)\]", match[3]))
    info = posixpath.splitext(match[2])[1][1:]
    if highlights := options.get("hl"):  # `hl` uses file line numbers, so `ln` is ignored.
        info += f"{{{highlights.replace(':', '-')}}}"
    ranges = "" if highlights else _expand_single_lines(options.get("ln", ""))
    return _Include(match[1], candidates, ranges=ranges, fence_info=info)


def _expand_single_lines(ranges: str) -> str:
    """Rewrite `1,3-5` or `1,3:5` as `1:1,3:5`."""
    return re.sub(r"(?<![\d:])\d+(?![\d:])", r"\g<0>:\g<0>", ranges.replace("-", ":"))


def split_lines(text: str, start: Location) -> list[Line]:
    """Return each line of `text` with its location, counting from `start`."""
    return [
        (line, Location(start.file, number))
        for number, line in enumerate(text.split("\n"), start.line)
    ]


def _select_section(lines: list[Line], name: str, file: str) -> list[Line]:
    """Return the lines between the markers of the snippet section or editor region `name`."""
    marker_indexes = [
        index
        for index, (text, _) in enumerate(lines)
        if (marker := _SECTION_MARKER.search(text) or _REGION_MARKER.search(text))
        and marker[2] == name
    ]
    if len(marker_indexes) < 2:
        raise LookupError(f"{file} has no section `{name}` with a start and an end marker.")
    return lines[marker_indexes[0] + 1 : marker_indexes[1]]


def _join_multiline_tags(lines: list[Line]) -> Iterator[Line]:
    """Put each `{% include … %}` that spans up to 12 lines on one line."""
    next_index = 0
    for index, (text, location) in enumerate(lines):
        if index < next_index:
            continue
        if text.lstrip().startswith("{%") and "%}" not in text:
            for end in range(index + 2, index + 13):
                joined = " ".join(line for line, _ in lines[index:end])
                if _TAG_INCLUDE.fullmatch(joined):
                    text, next_index = joined, end
                    break
        yield text, location
