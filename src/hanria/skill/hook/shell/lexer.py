"""A lexer for Bash words, which records whether each part is quoted."""

from __future__ import annotations

import re

from .nodes import Node, Redirect, ShellError, Word, WordPart

MAX_DEPTH = 40
WORD_DELIMITERS = " \t\n;&|()<>"
_match_literal = re.compile(r"""[^ \t\n;&|()<>\\'"`$}]+""").match
_match_variable_name = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII).match
_ANSI_C_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class Lexer:
    """Reads words from `text`. The parser, a subclass, parses the commands in substitutions."""

    def __init__(self, text: str, depth: int = 0) -> None:
        self.text, self.offset, self.depth = text, 0, depth
        # `(redirect, delimiter, is_literal)` of each here-document that starts on the next line.
        self.pending_heredocs: list[tuple[Redirect, str, bool]] = []

    def parse_sequence(self, *terminators: str) -> Node:
        """Parse a command list that ends at one of `terminators`."""
        raise NotImplementedError

    def increase_depth(self) -> None:
        """Enter a nested construct. Raise ShellError beyond MAX_DEPTH."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.build_error(f"nesting exceeds {MAX_DEPTH} levels")

    def build_error(self, message: str) -> ShellError:
        """Return a ShellError for `message` at the current offset."""
        return ShellError(f"{message} at offset {self.offset}")

    def peek(self, *tokens: str) -> bool:
        """Return whether one of `tokens` is at the current offset."""
        return self.text.startswith(tokens, self.offset)

    def consume(self, token: str) -> bool:
        """Advance past `token` if it is at the current offset. Return whether it was."""
        if is_present := self.text.startswith(token, self.offset):
            self.offset += len(token)
        return is_present

    def find_offset(self, delimiter: str, start: int) -> int:
        """Return the offset of the first `delimiter` from `start`, or the length of the text."""
        return offset if (offset := self.text.find(delimiter, start)) >= 0 else len(self.text)

    def skip_whitespace(self, *, skip_newlines: bool = False) -> None:
        """Skip blanks, comments and line continuations, and optionally newlines."""
        while True:
            if self.peek("#"):
                self.offset = self.find_offset("\n", self.offset)
            elif skip_newlines and self.consume("\n"):
                self._read_heredocs()
            elif not (self.consume(" ") or self.consume("\t") or self.consume("\\\n")):
                return

    def read_word(self, delimiters: str = WORD_DELIMITERS) -> Word:
        """Read the word at the current offset. Return an empty list if there is none."""
        parts: Word = []
        while self.offset < len(self.text):
            character = self.text[self.offset]
            if literal := _match_literal(self.text, self.offset):
                parts.append(WordPart("text", literal[0], False))
                self.offset = literal.end()
            elif self.consume("<(") or self.consume(">("):
                parts.append(WordPart("pipe", "", True, [self._read_substitution()]))
            elif character in delimiters:
                break
            elif self.consume("\\\n"):
                continue
            elif self.consume("\\"):
                parts.append(
                    WordPart("text", self.text[self.offset : self.offset + 1] or "\\", True)
                )
                self.offset += 1
            elif self.consume("'"):
                parts.append(WordPart("text", self._read_until("'"), True))
            elif self.consume("$'"):
                parts.append(self._read_ansi_c_string())
            elif self.consume('"') or self.consume('$"'):
                parts += self._read_double_quoted('"')
            else:
                parts.append(self._read_expansion(is_quoted=False))
        return parts

    def _read_until(self, quote: str) -> str:
        """Read up to the closing `quote`. A backslash escapes any quote except a single one."""
        start = self.offset
        while not self.consume(quote):
            if self.offset >= len(self.text):
                raise self.build_error("unterminated quote")
            self.offset += 2 if quote != "'" and self.peek("\\") else 1
        return self.text[start : self.offset - 1]

    def _read_ansi_c_string(self) -> WordPart:
        """Read the rest of `$'…'`. An unsupported escape sequence makes its value unknown."""
        body = re.compile(r"(?s)((?:[^'\\]|\\.)*)'").match(self.text, self.offset)
        if not body:
            raise self.build_error("unterminated quote")
        self.offset = body.end()
        if set(re.findall(r"(?s)\\(.)", body[1])) - _ANSI_C_ESCAPES.keys():
            return WordPart("derived", "", True)
        return WordPart(
            "text", re.sub(r"\\(.)", lambda escape: _ANSI_C_ESCAPES[escape[1]], body[1]), True
        )

    def _read_double_quoted(self, quote: str) -> Word:
        """Read up to the closing `quote`, or a whole here-document body if `quote` is empty."""
        parts, start = [], self.offset
        while self.offset < len(self.text) and (character := self.text[self.offset]) != quote:
            if character not in "\\$`":
                self.offset += 1
                continue
            parts.append(WordPart("text", self.text[start : self.offset], True))
            if character != "\\":
                parts.append(self._read_expansion(is_quoted=True))
            elif not self.consume("\\\n"):
                is_escape = self.peek("\\\\", "\\$", "\\`", "\\" + (quote or "$"))
                parts.append(WordPart("text", self.text[self.offset + is_escape], True))
                self.offset += 1 + is_escape
            start = self.offset
        parts.append(WordPart("text", self.text[start : self.offset], True))
        if not self.consume(quote):
            raise self.build_error("unterminated quote")
        return parts

    def _read_expansion(self, *, is_quoted: bool) -> WordPart:
        """Read the expansion that starts with `$` or a backtick, or else one literal character."""
        if self.peek("$\\\n", "$[", "$(\\\n"):
            raise self.build_error("unsupported expansion")
        if self.consume("`"):
            escape_pattern = r'\\([\\`$"])' if is_quoted else r"\\([\\`$])"
            nested_parser = type(self)(
                re.sub(escape_pattern, r"\1", self._read_until("`")), self.depth + 1
            )
            return WordPart("output", "", is_quoted, [nested_parser.parse_sequence()])
        if self.consume("$(("):
            return self.read_arithmetic()
        if self.consume("$("):
            return WordPart("output", "", is_quoted, [self._read_substitution()])
        if self.consume("${"):
            return self._read_parameter_expansion(is_quoted)
        character = self.text[self.offset]
        self.offset += 1
        if character == "$" and (name := _match_variable_name(self.text, self.offset)):
            self.offset = name.end()
            return WordPart("variable", name[0], is_quoted)
        return WordPart("text", character, is_quoted)

    def _read_substitution(self) -> Node:
        outer_heredocs, self.pending_heredocs = self.pending_heredocs, []
        body = self.parse_sequence(")")
        if self.pending_heredocs or not self.consume(")"):
            raise self.build_error("unterminated substitution")
        self.pending_heredocs = outer_heredocs
        return body

    def read_arithmetic(self) -> WordPart:
        """Read an arithmetic expression, after its opening `((`."""
        self.increase_depth()
        start, parenthesis_depth, substitutions = self.offset, 0, []
        while parenthesis_depth or not self.consume("))"):
            if (
                self.offset >= len(self.text)
                or parenthesis_depth < 0
                or self.peek("'", '"', "\\", "#")
            ):
                raise self.build_error("unsupported arithmetic expression")
            parenthesis_depth += self.peek("(") - self.peek(")")
            substitutions += self._read_expansion(is_quoted=True).substitutions
        self.depth -= 1
        return WordPart("arithmetic", self.text[start : self.offset - 2], True, substitutions)

    def _read_parameter_expansion(self, is_quoted: bool) -> WordPart:
        """Read the rest of `${…}`."""
        length_operand = (
            _match_variable_name(self.text, self.offset + 1) if self.peek("#") else None
        )
        if length_operand and self.text.startswith("}", length_operand.end()):  # `${#NAME}`
            self.offset = length_operand.end() + 1
            return WordPart("derived", length_operand[0], is_quoted)
        name = _match_variable_name(self.text, self.offset)
        self.offset = name.end() if name else self.offset
        if name and self.consume("}"):
            return WordPart("variable", name[0], is_quoted)
        self.increase_depth()
        start = self.offset
        is_pure = name and self.peek(":-", "-", ":+", "+", "%", "#", "/", "^", ",", "[0]}")
        modifier_parts = self.read_word(delimiters="}")
        modifier = self.text[start : self.offset]
        is_pure = is_pure or bool(name and re.fullmatch(r"(?::[0-9]+){1,2}", modifier))
        # Inside double quotes, shells differ on whether `'` and `<(` are special.
        is_shell_dependent = is_quoted and re.search(r"'|[<>]\(", modifier)
        if is_shell_dependent or not self.consume("}"):
            raise self.build_error("unsupported parameter expansion")
        self.depth -= 1
        is_safe = is_pure and all(
            part.kind not in ("unsafe", "arithmetic") for part in modifier_parts
        )
        substitutions = [node for part in modifier_parts for node in part.substitutions]
        expansion = WordPart(
            "derived" if is_safe else "unsafe", name[0] if name else "", is_quoted, substitutions
        )
        expansion.modifier = modifier
        return expansion

    def _read_heredocs(self) -> None:
        heredocs, self.pending_heredocs = self.pending_heredocs, []
        for redirect, delimiter, is_literal in heredocs:
            lines = []
            while True:
                if self.offset >= len(self.text):
                    raise self.build_error("unterminated here-document")
                line = self._read_line(join_continuations=not is_literal)
                line = line.lstrip("\t") if redirect.operator == "<<-" else line
                if line == delimiter:
                    break
                # Inside `$(`, Bash ends the here-document at such a line.
                if line.startswith(delimiter) and ")" in line:
                    raise self.build_error("ambiguous here-document terminator")
                lines.append(line + "\n")
            body = "".join(lines)
            if is_literal:
                redirect.word = [WordPart("text", body, True)]
            else:
                redirect.word = type(self)(body, self.depth + 1)._read_double_quoted("")

    def _read_line(self, *, join_continuations: bool) -> str:
        segments: list[str] = []
        while True:
            end = self.find_offset("\n", self.offset)
            segment, self.offset = self.text[self.offset : end], min(end + 1, len(self.text))
            if not (join_continuations and (len(segment) - len(segment.rstrip("\\"))) % 2):
                return "".join([*segments, segment])
            segments.append(segment[:-1])
