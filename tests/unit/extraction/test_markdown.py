import pytest

from crawlsight.common.settings.schema import CrawlerSettings, ExtractionRule
from crawlsight.extraction.markdown import render_markdown


def render_html(html, *rules):
    settings = CrawlerSettings(extraction=list(rules))
    return render_markdown(html.encode(), "text/html; charset=utf-8", "http://h/d/a", settings)


@pytest.mark.parametrize(
    ("html", "expected_markdown"),
    [
        ("<h2>1.&nbsp;Title<a href='a#t'>¶</a></h2><ul><li>a<li>b</ul>", "## 1. Title\n\n- a\n- b"),
        ("<a href=b#c>x</a> <img src=/i alt=y>", "[x](http://h/d/b#c) ![y](http://h/i)"),
        ("<base href=/e/><a href=b>x</a>", "[x](http://h/e/b)"),
        ("<a href=' java\tscript:f()'>x</a> <a href=//[>y</a> <img src=data:, alt=z>", "x y z"),
        ("&lt;script>", "\\<script>"),
        ("<div class=highlight-c><div><pre><b>a</b>\n  b</pre></div></div>", "```c\na\n  b\n```"),
        ("<pre><code class=language-go>a<br>b</code></pre>", "```go\na\nb\n```"),
        ("<table><tr><td><pre>1\n2</pre><td><pre>a\nb</pre></table>", "```\na\nb\n```"),
        ("<table><tr><td><h1>a</h1><td>b<tr><td>c<td>d</table>", "# a\n\nb\n\nc\n\nd"),
        (
            "<table><tr><th colspan=2>a<tr><td rowspan=2>b|c<td><p>d<p>e<tr><td>f</table>",
            "| a |  |\n| --- | --- |\n| b\\|c | d e |\n|  | f |",
        ),
        (
            "a <!--googleoff: index-->b<img src=i alt=b><!--googleon: index-->",
            "a ![](http://h/d/i)",
        ),
        ("<nav><a href=/>Home</a></nav><main>The content</main>", "The content"),
    ],
    ids=lambda value: value[:24],
)
def test_html_is_rendered_as_markdown(html, expected_markdown):
    assert render_html(html) == expected_markdown


def test_the_extraction_rule_applies():
    rule = ExtractionRule(url_pattern="h/", content_selector="b")
    assert render_html("<main>text</main><b>one</b><b>two</b>", rule) == "**one**\n\n**two**"
