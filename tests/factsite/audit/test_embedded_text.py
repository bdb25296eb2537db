"""Text that a browser renders from templates, attributes and style sheets is audited."""

import pytest

MARKUP_TEMPLATES = [
    '<div><template shadowrootmode="open"><p>TEXT</p></template></div>',
    "<TEMPLATE><template><tr><td>TEXT</td></tr></template></TEMPLATE>",
    '<iframe srcdoc="&lt;p&gt;TEXT&lt;/p&gt;"></iframe>',
    "<iframe srcdoc=\"<iframe srcdoc='TEXT'></iframe>\"></iframe>",
    '<select><option label="TEXT"></option></select>',
    '<select><optgroup label="TEXT"></optgroup></select>',
    '<b data-tooltip="TEXT"></b>',
    '<b DATA-anything="TEXT"></b>',
    '<b aria-description="TEXT"></b>',
    '<style>b::after { content: "TEXT" }</style>',
]


@pytest.mark.parametrize("file", ["site/layouts/page.html", "site/static/a.html"])
@pytest.mark.parametrize("construct", MARKUP_TEMPLATES)
def test_embedded_text_is_reviewed_and_checked(tiny_site, file, construct):
    texts = ("You can buy the lid today.", "The lid is out.")
    tiny_site.write_file(file, "\n".join(construct.replace("TEXT", text) for text in texts))
    findings = [finding for finding in tiny_site.build_site().findings if finding["file"] == file]
    assert texts[0] in [finding["text"] for finding in findings]
    assert "stale-claim" in [finding["rule"] for finding in findings]


def test_svg_tooltip_is_reviewed(tiny_site):
    tiny_site.write_file(
        "site/static/a.svg", '<svg><g data-tooltip="You can buy the lid today."/></svg>'
    )
    assert "You can buy the lid today." in [
        finding["text"] for finding in tiny_site.build_site().findings
    ]


def test_links_are_checked_in_shadow_root_and_srcdoc_but_not_in_inert_template(tiny_site):
    tiny_site.write_file(
        "site/static/a.html",
        '<template><a href="${url}"></a></template>\n'
        '<p><template shadowrootmode="open"><a href="/a/"></a></template></p>\n'
        "<iframe srcdoc=\"<a href='/b/'></a>\"></iframe>",
    )
    assert [
        finding["text"] for finding in tiny_site.build_site().filter_findings("broken-link")
    ] == [
        "/a/",
        "/b/",
    ]
