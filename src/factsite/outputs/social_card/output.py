"""Generate the social card, if the site has a template for it."""

lazy from xml.etree.ElementTree import ParseError

from factsite.content.blocks import Scope
from factsite.render.context import Context
from factsite.render.layouts import render_template
from factsite.render.page_references import create_page_reference
from factsite.render.templates import LAYOUTS_DIRECTORY, create_template_error
lazy from factsite.outputs.social_card.renderer import render_card

_TEMPLATE_NAME, _OUTPUT_PATH = "social-card.svg", "assets/social-card.png"


def build_social_card(context: Context) -> dict[str, bytes]:
    """Render the template with the home page, and return it as a PNG."""
    if _TEMPLATE_NAME not in context.site.get_templates():
        return {}
    file, home_page = f"{LAYOUTS_DIRECTORY}/{_TEMPLATE_NAME}", context.page("/")
    if context.site.has_load_error("/") and home_page is None:
        # The load error fails the build. An empty file avoids broken-link errors on every page.
        return {_OUTPUT_PATH: b""}
    reference = home_page and create_page_reference(home_page, context)
    svg = render_template(_TEMPLATE_NAME, context, page=reference)
    try:
        return {_OUTPUT_PATH: render_card(svg, context.copy_with_scope(Scope(file)))}
    except (ValueError, ParseError) as error:
        raise create_template_error(file, 1, error) from None
