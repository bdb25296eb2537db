"""Load and compile Jinja templates. Site templates override theme and default templates."""

import ast
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2.bccache import Bucket
from jinja2.sandbox import SandboxedEnvironment

from factsite.content.source_files import SourceFiles
from factsite.core.diagnostics import Finding, SourceError
from factsite.facts.model import Message
from factsite.render.template_filters import TEMPLATE_FILTERS, escape_markdown_value
from factsite.theme import THEME_DIRECTORY
from factsite.theme.settings import THEME_FILE, load_theme_settings

LAYOUTS_DIRECTORY = "site/layouts"
_DEFAULTS_DIRECTORY = Path(__file__).with_name("defaults")
_THEME_LAYOUTS_DIRECTORY = THEME_DIRECTORY / "layouts"

type TemplateGlobals = dict[str, Any]


class TemplateText(NamedTuple):
    """The text that a template contributes to its output."""

    static_text: str  # The source without Jinja syntax, with its line numbers preserved.
    literals: list[Message]  # String literals. The arguments of `_(…)` have a message context.


class TemplateCache(jinja2.BytecodeCache):
    """A picklable bytecode cache. Jinja validates each entry against the template's source."""

    def __init__(self) -> None:
        self._bytecode: dict[tuple[str, bool], bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        """Fill `bucket` from the cache."""
        bucket.bytecode_from_string(self._bytecode.get(_get_bucket_key(bucket), b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        """Store the bytecode of `bucket`."""
        self._bytecode[_get_bucket_key(bucket)] = bucket.bytecode_to_string()


class Templates(jinja2.BaseLoader):
    """The templates of one build."""

    def __init__(self, sources: SourceFiles, template_cache: TemplateCache) -> None:
        self._sources, self._template_cache = sources, template_cache
        files = sources.list_files(LAYOUTS_DIRECTORY)
        self.custom_names = [file.removeprefix(f"{LAYOUTS_DIRECTORY}/") for file in files]
        self.theme = load_theme_settings(sources)  # None if the site does not use the theme.
        self._html_environment = self._create_environment(None)
        self._markdown_environment = self._create_environment(escape_markdown_value)
        self._globals_by_base_url: dict[str, TemplateGlobals] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.custom_names or self._find_builtin_template(name) is not None

    def _find_builtin_template(self, name: str) -> Path | None:
        directories = (
            (_DEFAULTS_DIRECTORY, _THEME_LAYOUTS_DIRECTORY)
            if self.theme
            else (_DEFAULTS_DIRECTORY,)
        )
        paths = (directory / name.lstrip("/") for directory in directories if ".." not in name)
        return next((path for path in paths if path.is_file()), None)

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, None]:
        """Return the source and file name of `template`, as `jinja2.BaseLoader` requires."""
        file = f"{LAYOUTS_DIRECTORY}/{template}"
        if template in self.custom_names:
            return self._sources.read_text(file), file, None
        if path := self._find_builtin_template(template):
            return path.read_text(encoding="utf-8"), file, None
        hint = "" if self.theme else f". To use the default theme's layouts, create {THEME_FILE}"
        raise jinja2.TemplateNotFound(template, f"there is no {file}{hint}")

    def get_template(self, name: str) -> jinja2.Template:
        """Return the compiled template `name`. Its extension selects how values are escaped."""
        environment = self._markdown_environment if name.endswith(".md") else self._html_environment
        return environment.get_template(name)

    def get_shared_globals(
        self, base_url: str, create_globals: Callable[[], TemplateGlobals]
    ) -> TemplateGlobals:
        """Return the result of `create_globals`, which is called once per `base_url`."""
        if base_url not in self._globals_by_base_url:
            self._globals_by_base_url[base_url] = create_globals()
        return self._globals_by_base_url[base_url]

    @cached_property
    def text_by_file(self) -> dict[str, TemplateText]:
        """The text of the site's templates. The built-in ones contain only labels."""
        files = (f"{LAYOUTS_DIRECTORY}/{name}" for name in self.custom_names)
        return {file: _extract_text(self._sources.read_text(file), file) for file in files}

    @cached_property
    def messages(self) -> dict[str, Message]:
        """The translatable strings, keyed by their text."""
        return {
            message.text: message
            for template_text in self.text_by_file.values()
            for message in template_text.literals
            if message.context
        }

    def _create_environment(
        self, finalize: Callable[[object], object] | None
    ) -> jinja2.Environment:
        # Templates come with the site, so they must not reach Python's internals.
        environment = SandboxedEnvironment(
            loader=self,
            bytecode_cache=self._template_cache,
            undefined=jinja2.StrictUndefined,
            autoescape=jinja2.select_autoescape(["html", "xml", "svg"]),
            finalize=finalize,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters.update(TEMPLATE_FILTERS)
        return environment


def create_template_error(file: str, line: int, cause: object) -> SourceError:
    """Return the error for a template that fails at `line` of `file`."""
    message = f"Correct this template, which can't be rendered: {cause}"
    return SourceError(Finding(file, line, "bad-template", "", message))


def _get_bucket_key(bucket: Bucket) -> tuple[str, bool]:
    """Include the environment in the key: HTML and Markdown compile a template differently."""
    return bucket.key, bucket.environment.finalize is None


def _extract_text(source: str, file: str) -> TemplateText:
    static_parts, literals, previous_tokens = [], [], ["", ""]
    try:
        for line, token_type, value in jinja2.Environment().lex(source):
            static_parts.append(value if token_type == "data" else "\n" * value.count("\n"))
            if token_type == "string" and previous_tokens != ["label", "("]:  # Skip theme labels.
                message_context = "layout" if previous_tokens == ["_", "("] else ""
                text = ast.literal_eval(value.replace("\n", r"\n"))
                literals.append(Message(message_context, text, file, line))
            if token_type != "whitespace":
                previous_tokens = [previous_tokens[1], value]
    except jinja2.TemplateSyntaxError as error:
        raise create_template_error(file, error.lineno, error.message) from None
    return TemplateText("".join(static_parts), literals)
