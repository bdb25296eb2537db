"""Admonitions and tabs, in the syntax of MkDocs, VitePress and Docusaurus.

Every admonition becomes the tokens of a GitHub alert, with an optional title. The admonition rule
in mdit-py-plugins is not used: it ends a block at two blank lines, and has no tabs.
"""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

# Other generators' admonition types, by the alert type that styles them.
_ADMONITION_NAMES_BY_ALERT_TYPE = {
    "NOTE": "note info todo abstract summary tldr question help faq example quote cite details",
    "TIP": "tip hint success check done",
    "IMPORTANT": "important",
    "WARNING": "warning attention",
    "CAUTION": "caution danger error failure fail missing bug",
}
ALERT_TYPE_BY_NAME = {
    name: alert_type
    for alert_type, names in _ADMONITION_NAMES_BY_ALERT_TYPE.items()
    for name in names.split()
}
_LAYOUT_CLASSES = {"inline", "end", "annotate"}
_BODY_INDENT = 4
_ADMONITION_LINE_PATTERN = re.compile(
    r"(!!!|\?\?\?\+?) *(?=[\w\"])([A-Za-z][\w-]*+)?(?:((?: +[\w-]++)*+) *\"(.*)\"|( .*))?"
)
_TAB_LINE_PATTERN = re.compile(r"===([!+]{0,2}) +(?:\" *+(.+)\"|' *+(.+)')")
_REGION_FLAG = re.compile(r"\{ ?(open|no-title) ?\}$")


def parse_admonition(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Block rule for `!!! type "Title"`, and the collapsible `???` and `???+`."""
    if not (match := _match_line(_ADMONITION_LINE_PATTERN, state, line, "!?")):
        return False
    if silent:
        return True
    marker, name, _, title, unquoted_text = match.groups()
    if unquoted_text and not set(unquoted_text.split()) <= {*_LAYOUT_CLASSES, *ALERT_TYPE_BY_NAME}:
        title = unquoted_text
    opening = state.push("alert_open", "div", 1)
    opening.map = [line, line + 1]
    opening.meta = {"is_collapsible": marker != "!!!", "is_open": marker.endswith("+")}
    _push_alert_title(state, opening, name or "note", title)
    _parse_indented_body(state, line, end_line)
    state.push("alert_close", "div", -1)
    return True


def parse_tabs(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Block rule for consecutive `=== "Label"` blocks. `===!` starts a group, `===+` selects."""
    match = _match_line(_TAB_LINE_PATTERN, state, line, "=")
    if not match or silent:
        return bool(match)
    state.push("tabs_open", "div", 1).map = [line, line + 1]
    while match:
        opening = state.push("tab_open", "div", 1)
        opening.map, opening.meta = [line, line + 1], {"is_selected": "+" in match[1]}
        _push_title(state, "tab_title", match[2] or match[3], line)
        _parse_indented_body(state, line, end_line)
        state.push("tab_close", "div", -1)
        line = state.line
        is_sibling = line < end_line and state.sCount[line] >= state.blkIndent
        match = _match_line(_TAB_LINE_PATTERN, state, line, "=") if is_sibling else None
        if match and "!" in match[1]:
            break
    state.push("tabs_close", "div", -1)
    return True


def push_region_title(state: StateBlock, start: Token) -> None:
    """Give `start`, which opens `::: type Title` or `:::type[Title]`, its alert and title."""
    flag = _REGION_FLAG.search(start.content)
    text = start.content[: flag.start()].rstrip() if flag else start.content
    title = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    flag_name = flag and flag[1]
    alert = Token("alert_open", "div", 1, map=start.map, block=True)
    alert.meta = {"is_collapsible": start.info == "details", "is_open": flag_name == "open"}
    _push_alert_title(state, alert, start.info, "" if flag_name == "no-title" else title or None)
    start.meta["alert"] = alert


def _match_line(
    pattern: re.Pattern[str], state: StateBlock, line: int, first_characters: str
) -> re.Match[str] | None:
    start = state.bMarks[line] + state.tShift[line]
    if state.src[start : start + 1] not in first_characters or state.is_code_block(line):
        return None
    return pattern.fullmatch(state.src[start : state.eMarks[line]].rstrip())


def _push_alert_title(state: StateBlock, alert: Token, name: str, title: str | None) -> None:
    """Set the type of `alert`. A `title` of None selects the default, and "" omits the title."""
    assert alert.map
    alert.info = ALERT_TYPE_BY_NAME.get(name.lower(), "NOTE")
    if title and title.strip():
        alert.meta["default_title"] = ""
        _push_title(state, "alert_title", title, alert.map[0])
    else:
        needs_title = title is None or alert.meta["is_collapsible"]
        alert.meta["default_title"] = name.capitalize() if needs_title else ""


def _push_title(state: StateBlock, token_type: str, text: str, line: int) -> None:
    state.push(f"{token_type}_open", "p", 1).map = [line, line + 1]
    inline = state.push("inline", "", 0)
    inline.content, inline.map, inline.children = text.strip(), [line, line + 1], []
    state.push(f"{token_type}_close", "p", -1)


def _parse_indented_body(state: StateBlock, marker_line: int, end_line: int) -> None:
    """Parse the lines indented under `marker_line`, and move `state.line` past them."""
    first_line = line = min(state.skipEmptyLines(marker_line + 1), end_line)
    marker_indent = state.sCount[marker_line]
    indent = max(marker_indent + 2, min(marker_indent + _BODY_INDENT, state.sCount[first_line]))
    while line < end_line and (state.isEmpty(line) or state.sCount[line] >= indent):
        line += 1
    outer_state = state.blkIndent, state.lineMax, state.parentType, state.ddIndent
    # `lineMax` prevents lazy continuation, which Python-Markdown does not have here.
    state.blkIndent, state.lineMax, state.parentType, state.ddIndent = indent, line, "root", -1
    state.md.block.tokenize(state, first_line, line)
    state.blkIndent, state.lineMax, state.parentType, state.ddIndent = outer_state
    state.line = line
