"""Offsets of URLs and `content` strings in CSS."""

import pytest

from factsite.core.css import find_content_strings, find_url_spans


@pytest.mark.parametrize(
    ("css", "expected_urls"),
    [
        ("a{b:url(/x)}", ["/x"]),
        ("a {\r\n\f b: URL(\r\n /x ) , url( '/y' )\r}", ["/x", "/y"]),
        ('@import "/x";@import url("/y") supports(a:"b");', ["/x", "/y"]),
        ('a{b:-webkit-image-set("/x" 1x,url(/y) type("image/png"))}', ["/x", "/y"]),
        (r"a{b:u\72l(/x\)y)}", [r"/x\)y"]),
        ('a{b:url("/x', ["/x"]),
        ('@namespace s url(/x);/* url(/y) */a[b="/z"]{content:"url(/w)";c:url()}', []),
        ("(" * 5000 + "url(/x)", ["/x"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_url_spans_index_source_text(css, expected_urls):
    assert [css[start:end] for start, end in find_url_spans(css)] == expected_urls


def test_content_strings_exclude_other_properties_and_urls():
    css = '.content:hover{font:"a";content /**/ : "b" url("c") "d"}e{align-content:"f"}'
    assert list(find_content_strings(css)) == ["b", "d"]
