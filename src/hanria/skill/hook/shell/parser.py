"""A recursive descent parser for the subset of Bash that agents use."""

from __future__ import annotations

import re

from .lexer import WORD_DELIMITERS, Lexer
from .nodes import Node, Redirect, Word, WordPart, get_literal_text

_match_redirect = re.compile(r"(?:[0-9]*(?![<>]\()(<<<|<<-?|<[&>]?|>[>&|]?)|(&>>?))").match
_match_assignment = re.compile(r"([A-Za-z_]\w*\+?)=", re.ASCII).match
_RESERVED_WORDS = (
    "if then elif else fi for in do done while until case esac function select coproc { } ! [[ ]]"
).split()


def parse_command_line(line: str) -> Node:
    """Return the syntax tree of `line`. Raise ShellError for invalid or unsupported syntax."""
    return _Parser(line).parse_sequence()


class _Parser(Lexer):
    def parse_sequence(self, *terminators: str) -> Node:
        """Parse commands up to one of `terminators`, which is not consumed, or to the end."""
        self.increase_depth()
        commands = []
        while True:
            self.skip_whitespace(skip_newlines=True)
            if self.offset >= len(self.text):
                if terminators or self.pending_heredocs:
                    raise self.build_error("unexpected end of input")
                break
            if self._peek_terminator(terminators):
                break
            commands.append(self._parse_and_or_list())
            if self.consume("&"):
                commands[-1] = Node("subshell", [commands[-1]])
            elif not (
                self._peek_terminator(terminators) or self.consume(";") or self._is_end_of_line()
            ):
                raise self.build_error("unexpected token")
        self.depth -= 1
        return commands[0] if len(commands) == 1 else Node("sequence", commands)

    def _is_end_of_line(self) -> bool:
        return self.offset >= len(self.text) or self.peek("\n")

    def _peek_terminator(self, terminators: tuple[str, ...]) -> bool:
        return any(
            self.peek(token) if token[0] in ");" else self._peek_keyword(token)
            for token in terminators
        )

    def _peek_keyword(self, keyword: str) -> bool:
        end = self.offset + len(keyword)
        is_delimited = self.text[end : end + 1] in WORD_DELIMITERS
        return self.peek(keyword) and is_delimited and not self.text.startswith(("<(", ">("), end)

    def _consume_keyword(self, keyword: str) -> bool:
        self.skip_whitespace()
        return self._peek_keyword(keyword) and self.consume(keyword)

    def _parse_body(self, terminator: str) -> Node:
        body = self.parse_sequence(terminator)
        self.consume(terminator)
        return body

    def _parse_and_or_list(self) -> Node:
        node, depth = self._parse_pipeline(), self.depth
        list_node = None
        while kind := "and" if self.consume("&&") else "or" if self.consume("||") else "":
            if not list_node or list_node.kind != kind:
                self.increase_depth()
                node = list_node = Node(kind, [node])
            self.skip_whitespace(skip_newlines=True)
            list_node.children.append(self._parse_pipeline())
        self.depth = depth
        return node

    def _parse_pipeline(self) -> Node:
        is_negated = self._consume_keyword("!")
        if self.peek("time (", "time {"):
            self.consume("time")
        stages = [self._parse_command()]
        while not self.peek("||") and (self.consume("|&") or self.consume("|")):
            self.skip_whitespace(skip_newlines=True)
            stages.append(self._parse_command())
        node = Node("pipeline", stages) if stages[1:] else stages[0]
        return Node("not", [node]) if is_negated else node

    def _parse_command(self) -> Node:
        self.skip_whitespace()
        if (node := self._parse_compound_command()) is None:
            return self._parse_simple_command()
        node = Node("sequence", [node])  # Separates inner and outer redirections.
        while self._parse_redirect(node):
            pass
        return node

    def _parse_compound_command(self) -> Node | None:
        if self.consume("(("):
            return _build_test_command("((", [[self.read_arithmetic()]])
        if self.consume("("):
            return Node("subshell", [self._parse_body(")")])
        keyword = (
            next(filter(self._peek_keyword, _RESERVED_WORDS), None)
            if self.peek(*_RESERVED_WORDS)
            else None
        )
        self.consume(keyword or "")
        match keyword:
            case None:
                return None
            case "{":
                return self._parse_body("}")
            case "if":
                return self._parse_if_clause()
            case "while" | "until":
                condition = self._parse_body("do")
                condition = Node("not", [condition]) if keyword == "until" else condition
                return Node("while", [condition, self._parse_body("done")])
            case "for":
                return self._parse_for_clause()
            case "case":
                return self._parse_case_clause()
            case "[[":
                return self._parse_conditional_expression()
        raise self.build_error("unexpected or unsupported keyword")

    def _parse_if_clause(self) -> Node:
        node = Node("if")
        while not node.children or self._consume_keyword("elif"):
            node.children += [self._parse_body("then"), self.parse_sequence("elif", "else", "fi")]
        if self._consume_keyword("else"):
            node.children.append(self.parse_sequence("fi"))
        self.consume("fi")
        return node

    def _parse_for_clause(self) -> Node:
        node = Node("for", name=get_literal_text(self._read_next_word()) or "")
        if not node.name.isidentifier() or not self._consume_keyword("in"):
            raise self.build_error("expected `for NAME in`")
        while word := self._read_next_word():
            node.words.append(word)
        self.consume(";")
        self.skip_whitespace(skip_newlines=True)
        if not self._consume_keyword("do"):
            raise self.build_error("expected `do`")
        node.children = [self._parse_body("done")]
        return node

    def _parse_case_clause(self) -> Node:
        node = Node("case")
        node.words.append(self._read_next_word())
        if not self._consume_keyword("in"):
            raise self.build_error("expected `in`")
        while True:
            self.skip_whitespace(skip_newlines=True)
            if self._consume_keyword("esac"):
                return node
            self.consume("(")
            while word := self._read_next_word():
                node.words.append(word)
                self.skip_whitespace()
                if not self.consume("|"):
                    break
            if not word or not self.consume(")"):
                raise self.build_error("unsupported `case` pattern")
            node.children.append(self.parse_sequence(";;", "esac"))
            self.consume(";;")

    def _parse_conditional_expression(self) -> Node:
        words = []
        while not self._consume_keyword("]]"):
            if word := self._read_next_word():
                words.append(word)
            elif not any(map(self.consume, ("&&", "||", "(", ")", "<", ">"))):
                raise self.build_error("unsupported token in `[[`")
        return _build_test_command("[[", words)

    def _read_next_word(self) -> Word:
        self.skip_whitespace()
        return self.read_word()

    def _parse_simple_command(self) -> Node:
        node = Node("command")
        while True:
            if self._parse_redirect(node):
                continue
            if not node.words and (assignment := _match_assignment(self.text, self.offset)):
                self.offset = assignment.end()
                node.assignments.append((assignment[1], self.read_word()))
            elif word := self.read_word():
                node.words.append(word)
            else:
                break
        if not (node.words or node.assignments or node.redirects):
            raise self.build_error("expected a command")
        if len(node.words) == 1 and not (node.assignments or node.redirects) and self.consume("()"):
            self.skip_whitespace(skip_newlines=True)
            self.increase_depth()
            node = Node("function", [self._parse_command()], get_literal_text(node.words[0]) or "")
            self.depth -= 1
        return node

    def _parse_redirect(self, node: Node) -> bool:
        """Append the next redirection to `node`. Return whether there was one."""
        self.skip_whitespace()
        if not (match := _match_redirect(self.text, self.offset)):
            return False
        self.offset = match.end()
        redirect = Redirect(match[1] or match[2], self._read_next_word())
        if not redirect.word:
            raise self.build_error("expected a redirection target")
        if redirect.operator in ("<<", "<<-"):
            if not (delimiter := get_literal_text(redirect.word)):
                raise self.build_error("non-literal here-document delimiter")
            self.pending_heredocs.append(
                (redirect, delimiter, any(part.is_quoted for part in redirect.word))
            )
        node.redirects.append(redirect)
        return True


def _build_test_command(name: str, words: list[Word]) -> Node:
    """Represent `[[ … ]]` or `(( … ))` as a simple command called `name`."""
    node = Node("command")
    node.words = [[WordPart("text", name, True)], *words]
    return node
