"""Rasterize the card's SVG. Text and images are inlined first, so resvg reads no font or file."""

import base64
import math
from pathlib import Path
from xml.etree import ElementTree

import resvg_py

from factsite.core.urls import STATIC_DIRECTORY
from factsite.outputs.social_card.text_layout import Font, TextBox
from factsite.render.context import Context

FONTS_DIRECTORY = "site/fonts"
_BUILTIN_FONTS = {"sans-serif": "NotoSans-Bold.ttf", "serif": "NotoSerif-Regular.ttf"}
_SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"
_ANCHOR_FRACTIONS = {"middle": 0.5, "end": 1.0}
_WIDTH, _HEIGHT = 1200, 630


def render_card(svg: str, context: Context) -> bytes:
    """Return `svg` as a PNG. Raise ValueError or ParseError if it is invalid or unsupported."""
    root = ElementTree.fromstring(svg)
    if root.tag != f"{_SVG_NAMESPACE}svg" or not len(root):
        raise ValueError(
            f'it must be an <svg xmlns="{_SVG_NAMESPACE[1:-1]}"> with at least one child element'
        )
    font_files = [
        file
        for file in context.files(FONTS_DIRECTORY)
        if file.lower().endswith((".ttf", ".otf", ".ttc"))
    ]
    custom_fonts = {Path(file).name: Font(context.data(file)) for file in font_files}
    for element in list(root.iter()):
        if element.tag == f"{_SVG_NAMESPACE}text":
            outline = _build_outline(element, custom_fonts, context)
            element.tag, element.text = f"{_SVG_NAMESPACE}path", None
            element.set("d", outline)
        elif element.tag in (f"{_SVG_NAMESPACE}image", f"{_SVG_NAMESPACE}feImage"):
            _embed_image(element, context)
    inlined_svg = ElementTree.tostring(root, encoding="unicode")
    return resvg_py.svg_to_bytes(inlined_svg, skip_system_fonts=True, width=_WIDTH, height=_HEIGHT)


def _build_outline(
    element: ElementTree.Element, custom_fonts: dict[str, Font], context: Context
) -> str:
    """Return the path data for a `<text>`. Warn and return "" if the text cannot be drawn."""
    if len(element):
        raise ValueError("a <text> must have no child elements")
    text, family = " ".join((element.text or "").split()), element.get("font-family", "sans-serif")
    if not text:
        return ""
    if family not in custom_fonts and family not in _BUILTIN_FONTS:
        raise ValueError(
            f"`font-family` must be serif, sans-serif or a file's name in {FONTS_DIRECTORY}"
        )
    preferred_font = custom_fonts.get(family) or Font(
        (Path(__file__).parent / "fonts" / _BUILTIN_FONTS[family]).read_bytes()
    )
    font = next(
        (
            font
            for font in (preferred_font, *custom_fonts.values())
            if not font.find_missing_glyph(text)
        ),
        None,
    )
    if outline := font and font.build_text_outline(text, _parse_text_box(element)):
        return outline
    hint = "It is too long for its text box. Shorten it, or raise `data-lines`."
    if font is None:
        hint = (
            f"The font has no “{preferred_font.find_missing_glyph(text)}”. "
            f"Put a font with every glyph of the text in {FONTS_DIRECTORY}/."
        )
    message = f"This text is omitted from the social card. {hint}"
    context.report_finding(1, "social-card", text, message, warning=True)
    return ""


def _parse_text_box(element: ElementTree.Element) -> TextBox:
    def parse_number(name: str, default: float) -> float:
        value = float(element.get(name, str(default)).removesuffix("px"))
        if not math.isfinite(value):
            raise ValueError(f"`{name}` must be a number")
        return value

    x, anchor = parse_number("x", 0), _ANCHOR_FRACTIONS.get(element.get("text-anchor", ""), 0)
    available_width = {0: _WIDTH - x, 0.5: 2 * min(x, _WIDTH - x), 1: x}[anchor]
    return TextBox(
        x=x,
        y=parse_number("y", 0),
        font_size=parse_number("font-size", 48),
        spacing=parse_number("letter-spacing", 0),
        width=parse_number("data-width", available_width),
        max_lines=int(parse_number("data-lines", 1)),
        anchor=anchor,
    )


def _embed_image(element: ElementTree.Element, context: Context) -> None:
    """Replace the element's reference to a static file with a data URL."""
    for key, href in element.items():
        if key.endswith("href") and not href.startswith("data:"):
            data = context.data(f"{STATIC_DIRECTORY}/{href.lstrip('/')}")
            is_svg = href.lower().endswith(".svg")
            if is_svg and (b"<text" in data or b"<image" in data):
                raise ValueError(f"{href} must contain only shapes, with no <text> or <image>")
            if not is_svg and not data.startswith((b"\x89PNG", b"\xff\xd8")):
                raise ValueError(f"{href} must be an SVG, a PNG or a JPEG")
            # resvg detects the format of a `text/plain` image from its content.
            media_type = "image/svg+xml" if is_svg else "text/plain"
            element.set(key, f"data:{media_type};base64,{base64.b64encode(data).decode()}")
