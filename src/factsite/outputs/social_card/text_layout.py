"""Lay out text as SVG paths from explicit font files, independently of the system's fonts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import uharfbuzz as harfbuzz

_LINE_HEIGHT = 1.15
_SCALE_FACTORS = [1 - step / 20 for step in range(13)]  # Fractions of the requested font size.
# A line may break after a space, and after any Chinese or Japanese letter and its punctuation.
_UNBREAKABLE_SEGMENT = re.compile(r"[^ \u3000-\u9fff]*+(?:[\u3000-\u9fff][、。，！？」』）ー]*)? *")


class TextBox(NamedTuple):
    """The position and limits of a text. `y` is the baseline of its last line."""

    x: float
    y: float
    font_size: float
    spacing: float
    width: float
    max_lines: int
    anchor: float  # The fraction of each line's width that is left of `x`.


class Font:
    """A font that is loaded from the bytes of a TrueType or OpenType file."""

    def __init__(self, data: bytes) -> None:
        self._font = harfbuzz.Font(harfbuzz.Face(data))

    def find_missing_glyph(self, text: str) -> str:
        """Return the first character of `text` that has no glyph, or an empty string."""
        return next(
            (
                text[glyph.cluster]
                for glyph in self._shape_text(text).glyph_infos
                if not glyph.codepoint
            ),
            "",
        )

    def build_text_outline(self, text: str, box: TextBox) -> str | None:
        """Return SVG path data for `text`, wrapped and shrunk to fit `box`, or None."""
        for factor in _SCALE_FACTORS:
            scaled_box = box._replace(
                font_size=box.font_size * factor, spacing=box.spacing * factor
            )
            if lines := self._wrap_lines(text, scaled_box):
                first_baseline = box.y - (len(lines) - 1) * scaled_box.font_size * _LINE_HEIGHT
                return "".join(
                    self._draw_line(
                        line,
                        scaled_box._replace(
                            y=first_baseline + index * scaled_box.font_size * _LINE_HEIGHT
                        ),
                    )
                    for index, line in enumerate(lines)
                )
        return None

    def _wrap_lines(self, text: str, box: TextBox) -> list[str] | None:
        lines = [""]
        for segment in _UNBREAKABLE_SEGMENT.findall(text):
            if lines[-1] and self._measure_width(lines[-1] + segment, box) > box.width:
                lines.append("")
            lines[-1] += segment
            if len(lines) > box.max_lines or self._measure_width(lines[-1], box) > box.width:
                return None
        return [line.rstrip() for line in lines]

    def _shape_text(self, text: str) -> harfbuzz.Buffer:
        buffer = harfbuzz.Buffer()
        buffer.add_codepoints(list(map(ord, text)))
        buffer.language = "und"  # The default is the system locale.
        buffer.guess_segment_properties()
        harfbuzz.shape(self._font, buffer)
        return buffer

    def _compute_advances(self, buffer: harfbuzz.Buffer, box: TextBox) -> Iterator[float]:
        scale = box.font_size / self._font.face.upem
        return (position.x_advance * scale + box.spacing for position in buffer.glyph_positions)

    def _measure_width(self, line: str, box: TextBox) -> float:
        return sum(self._compute_advances(self._shape_text(line.rstrip()), box))

    def _draw_line(self, line: str, box: TextBox) -> str:
        buffer, pen = self._shape_text(line), _Pen(box.font_size / self._font.face.upem)
        x = box.x - box.anchor * self._measure_width(line, box)
        glyph_columns = (
            buffer.glyph_infos,
            buffer.glyph_positions,
            self._compute_advances(buffer, box),
        )
        for glyph, position, advance in zip(*glyph_columns, strict=True):
            pen.origin = x + position.x_offset * pen.scale, box.y - position.y_offset * pen.scale
            self._font.draw_glyph_with_pen(glyph.codepoint, pen)
            x += advance
        return "".join(pen.commands)


class _Pen:
    """Collects SVG path commands. HarfBuzz's pen protocol fixes the method names."""

    def __init__(self, scale: float) -> None:
        self.scale, self.origin, self.commands = scale, (0.0, 0.0), list[str]()

    def _add_command(self, command: str, *points: tuple[float, float]) -> None:
        (left, baseline), scale = self.origin, self.scale
        coordinates = (f"{left + x * scale:.2f} {baseline - y * scale:.2f}" for x, y in points)
        self.commands.append(command + " ".join(coordinates))

    def moveTo(self, point: tuple[float, float]) -> None:
        self._add_command("M", point)

    def lineTo(self, point: tuple[float, float]) -> None:
        self._add_command("L", point)

    def qCurveTo(self, *points: tuple[float, float]) -> None:
        self._add_command("Q", *points)

    def curveTo(self, *points: tuple[float, float]) -> None:
        self._add_command("C", *points)

    def closePath(self) -> None:
        self._add_command("Z")
