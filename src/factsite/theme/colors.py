"""Derive readable light and dark variants of the accent colour."""

import colorsys

type _Rgb = tuple[float, ...]  # Channels from 0 to 1.

# Above WCAG's 4.5, because links also appear on code, alerts and tints of the accent.
_MIN_CONTRAST_ON_LIGHT, _MIN_CONTRAST_ON_DARK = 5.8, 7.5
_LIGHT_BACKGROUND, _DARK_BACKGROUND = "#ffffff", "#14161b"  # `--paper` in styles/base.css.


def build_accent_rule(accent: str) -> str:
    """Return the CSS rule that sets `--accent` from the `#rrggbb` colour `accent`."""
    light = _adjust_lightness(accent, _LIGHT_BACKGROUND, _MIN_CONTRAST_ON_LIGHT, step=-0.01)
    dark = _adjust_lightness(accent, _DARK_BACKGROUND, _MIN_CONTRAST_ON_DARK, step=0.01)
    return f":root {{ --accent: light-dark({light}, {dark}); }}\n"


def _adjust_lightness(color: str, background: str, min_contrast: float, step: float) -> str:
    """Change the lightness of `color` by `step` until it has `min_contrast` on `background`."""
    rgb = _parse_color(color)
    hue, lightness, saturation = colorsys.rgb_to_hls(*rgb)
    while _compute_contrast(rgb, _parse_color(background)) < min_contrast:
        lightness = min(max(lightness + step, 0), 1)
        rgb = colorsys.hls_to_rgb(hue, lightness, saturation)
    return "#" + bytes(round(channel * 255) for channel in rgb).hex()


def _parse_color(color: str) -> _Rgb:
    return tuple(channel / 255 for channel in bytes.fromhex(color[1:]))


def _compute_contrast(first: _Rgb, second: _Rgb) -> float:
    darker, lighter = sorted(map(_compute_luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


def _compute_luminance(rgb: _Rgb) -> float:
    """Return the relative luminance, as WCAG 2.2 defines it."""
    red, green, blue = (
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
        for channel in rgb
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
