"""The API for directives and code filters, both built in and from extensions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from markdown_it.token import Token

from factsite.content.blocks import DirectiveError
from factsite.content.includes import IncludeReader, resolve_source_path
from factsite.content.page import Page
from factsite.extension import Extension
from factsite.render.context import Context, Output
from factsite.render.layouts import render_template
from factsite.render.resolve.csp import ContentSecurityPolicy
from factsite.render.templates import LAYOUTS_DIRECTORY

MAX_ARGUMENTS = 200


@dataclass(frozen=True)
class Call:
    """The context of one directive or code block. Handlers raise DirectiveError on bad input."""

    context: Context
    page: Page
    line: int
    includes: IncludeReader
    files: dict[str, str]  # The text of the page's earlier `file=NAME` code blocks, by name.
    csp: ContentSecurityPolicy

    def path(self, argument: str) -> str:
        """Resolve the path `argument`, as written in the current file, from the site's root."""
        return resolve_source_path(self.context.scope.file, argument)

    def block(self, name: str, **variables: Any) -> str:
        """Render the template blocks/NAME.md with `variables`, and return its Markdown."""
        template = f"blocks/{name}.md"
        if template not in self.context.site.get_templates():
            raise DirectiveError(f"This needs the template {LAYOUTS_DIRECTORY}/{template}. Add it.")
        return render_template(template, self.context, **variables)


class Directive(NamedTuple):
    """The handler of a `::name` line."""

    render: Callable[[Call, list[str]], str | list[Token]]  # Returns Markdown or resolved tokens.
    usage: str  # The argument syntax, for error messages.
    argument_counts: range


@dataclass(frozen=True)
class Code:
    """A code block, as code filters receive and return it."""

    text: str
    language: str
    options: Mapping[str, str] = field(default_factory=dict)  # From the fence's info string.
    source: str = ""  # The path of the included file; empty for an inline block.
    caption: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)  # Set on the HTML `figure`.


type CodeFilter = Callable[[Call, Code], list[Code]]
# Annotate an `Extension` with this to have its callbacks type-checked.
type RenderExtension = Extension[Output, Directive, CodeFilter]
