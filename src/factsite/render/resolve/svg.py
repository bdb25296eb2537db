"""`::drawing`: inline SVG, which inherits the theme and has translatable labels."""

import html
import re

from markdown_it.token import Token

from factsite.content.blocks import DirectiveError
from factsite.facts.conditions import ConditionError
from factsite.facts.model import Message
from factsite.render.placeholders import resolve_label, resolve_message
from factsite.render.resolve.call import Call
from factsite.render.resolve.csp import find_csp_requirements
from factsite.render.resolve.inline import resolve_html

_XML_TOKEN = re.compile(r"(?s)<!--.*?-->|<(/?)([\w:-]+)[^<>]*?(/?)>|[^<]+|<")
_WHEN_ATTRIBUTE = re.compile(r"""\sdata-when\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_TEXT_ELEMENTS = ("text", "tspan", "title", "desc")


def render_drawing(call: Call, paths: list[str]) -> list[Token]:
    """Render one panel per SVG file. The Markdown alternate gets their labelled descriptions."""
    panels, descriptions = zip(
        *(_render_panel(call, call.path(path)) for path in paths), strict=True
    )
    markup = f'<figure class="drawing">{"".join(panels)}</figure>\n'
    label = resolve_label("Description of a drawing:", call.context).text
    markdown = " ".join(f"{label} {description}" for description in descriptions)
    return [Token("html_block", "", 0, content=markup, meta={"markdown": markdown})]


def _render_panel(call: Call, file: str) -> tuple[str, str]:
    """Return the resolved markup of the SVG `file`, and the text of its visible `<desc>`."""
    source, facts = call.includes.read_file(file), call.context.facts
    open_elements = [("", call.context.copy_with_scope(call.context.scope._replace(file=file)))]
    source_token = Token("html_block", "", 0, content=source)
    call.csp.check_requirements(find_csp_requirements(source_token, 1), open_elements[0][1])
    visible_chunks, description, line = [], "", 1
    for match in _XML_TOKEN.finditer(source):
        chunk, (is_end_tag, name, is_self_closing) = match[0], match.groups()
        parent, context = open_elements[-1]
        if name and (when_attribute := _WHEN_ATTRIBUTE.search(chunk)):
            try:
                condition = facts.parse_condition(
                    html.unescape(when_attribute[1] or when_attribute[2] or "")
                )
            except ConditionError as error:
                context.report_finding(
                    line, DirectiveError.rule, when_attribute[0].strip(), str(error)
                )
                return "", ""
            context = context.copy_with_scope(context.scope.add_condition(condition, facts))
            chunk = _WHEN_ATTRIBUTE.sub("", chunk)
        if is_end_tag:
            del open_elements[max(1, len(open_elements) - 1) :]
        elif name and not is_self_closing:
            open_elements.append((name, context))
        if parent in _TEXT_ELEMENTS and chunk.strip() and chunk[0] != "<":
            message = Message("drawing", " ".join(html.unescape(chunk).split()), file, line)
            label = resolve_message(message, context).text
            description = label if parent == "desc" and context.scope.is_visible else description
            chunk = html.escape(label, quote=False)
        else:
            chunk = resolve_html(chunk, line, context)
        if context.scope.is_visible:
            visible_chunks.append(chunk)
        line += match[0].count("\n")
    if call.context.scope.is_visible and not description:
        raise DirectiveError(f"{file} has no <desc>. Add one for readers who can't see it.")
    call.context.add_file_to_review(file, source.encode())
    markup = "".join(visible_chunks)
    return markup[markup.find("<svg") :].strip(), description
