"""Collect a page's footnotes, after its branches are selected and its includes expanded."""

from collections.abc import Iterator

from markdown_it.token import Token

from factsite.render.context import Context


def gather_footnotes(tokens: list[Token], context: Context) -> list[Token]:
    """Move the definitions to the end, numbered in the order of their first references."""
    body: list[Token] = []
    definitions: dict[object, tuple[Token, list[Token]]] = {}
    container_stack = [body]
    for token in tokens:
        if token.type == "footnote_reference_open":
            container_stack.append([])
            first_definition, _ = definitions.setdefault(
                token.meta["key"], (token, container_stack[-1])
            )
            if first_definition.meta["location"] != token.meta["location"]:
                _report_error(token, "is defined twice. Rename one.", context)
        elif token.type == "footnote_reference_close":
            container_stack.pop()
        else:
            container_stack[-1].append(token)
    references_by_key: dict[object, list[Token]] = {}
    worklist = [body]
    for container in worklist:  # The list grows, since a footnote can reference another.
        for reference in _iterate_references(container):
            key = reference.meta["key"]
            if key not in definitions:
                message = "is defined only in a branch that is not shown. Move it here."
                _report_error(reference, message, context)
            elif key not in references_by_key:
                worklist.append(definitions[key][1])
            references = references_by_key.setdefault(key, [])
            number = references[0].meta["number"] if references else len(references_by_key)
            reference.meta |= {"number": number, "occurrence": len(references)}
            references.append(reference)
    footnotes = [
        token
        for key, references in references_by_key.items()
        if key in definitions
        for token in _wrap_definition(references[0].meta["number"], definitions[key][1])
    ]
    if not footnotes:
        return body
    opening, closing = Token("footnote_block_open", "", 1), Token("footnote_block_close", "", -1)
    return [*body, opening, *footnotes, closing]


def _report_error(token: Token, message: str, context: Context) -> None:
    label, (file, line) = f"[^{token.meta['label']}]", token.meta["location"]
    context.report_finding(line, "bad-footnote", label, f"{label} {message}", file=file)


def _iterate_references(tokens: list[Token]) -> Iterator[Token]:
    children = (child for token in tokens for child in token.children or ())
    return (child for child in children if child.type == "footnote_ref")


def _wrap_definition(number: int, tokens: list[Token]) -> list[Token]:
    """Return `tokens` as footnote `number`, with a backlink inside the last paragraph."""
    backlink = Token("footnote_anchor", "", 0, meta={"number": number})
    end = len(tokens) - (bool(tokens) and tokens[-1].type == "paragraph_close")
    opening = Token("footnote_open", "", 1, meta={"number": number})
    return [opening, *tokens[:end], backlink, *tokens[end:], Token("footnote_close", "", -1)]
