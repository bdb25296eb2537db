"""Tag and comment boundaries in raw HTML."""

import pytest

from factsite.markdown.html_tokens import iterate_tags, remove_comments


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("a<!-- b > c -->\nd<!---->e<!-->f<!--->g", "a\ndefg"),
        ("a<!-- b --!>c", "ac"),
        ("a<!-- b", "a"),
        ('<a title="<!-- b -->"><!-- c --></a>', '<a title="<!-- b -->"></a>'),
        ("<script><!-- a --></script><!-- b -->", "<script><!-- a --></script>"),
        ("<iframe><!-- a --></iframe>", "<iframe></iframe>"),
        ("a &# b &c<!-- d -->e &f", "a &# b &ce &f"),
    ],
)
def test_remove_comments_keeps_other_text(markup, expected):
    assert remove_comments(markup) == expected


def test_tag_has_source_line_and_first_duplicate_attribute():
    start_tag, end_tag = iterate_tags('\n<A b="&lt;" B=c d>\n</a>', 5)
    assert start_tag[:4] == (6, "a", "<A>", {"b": "<", "d": ""})
    assert (end_tag.line, end_tag.is_end_tag) == (7, True)


@pytest.mark.parametrize("markup", ['<a b="c', "<a <b></b>", '<a b="c"">', "<?php a ?>", "<!-- a"])
def test_iteration_ends_at_malformed_markup(markup):
    assert [(tag.line, tag.name) for tag in iterate_tags(f"<p>\n{markup}", 1)] == [
        (1, "p"),
        (2, ""),
    ]


def test_raw_text_that_continues_in_next_block_is_not_tokenized():
    assert [tag.name for tag in iterate_tags("<div><textarea><b>", 1)] == ["div", "textarea"]
