import random
import re

import pytest
import turbohtml

from crawlsight.extraction.main_content.splitter import split_page
from crawlsight.extraction.plain_text import render_text, render_texts

PROSE = "Submit each receipt within thirty days, and keep a copy for the auditors. " * 4
ARTICLE = f"<h1>Expenses</h1><p>{PROSE}</p><p>Travel is booked by the office. {PROSE}</p>"
MENU_LINKS = "".join(f"<li><a href='/{n}'>Menuentry {n}</a></li>" for n in range(12))
TAGS = ["div", "div", "p", "ul", "li", "a", "span", "nav", "main", "aside", "footer", "h1"]


def split_html(html):
    parts = split_page(turbohtml.parse(html).select_one("body"), "Expenses")
    template, peripheral = render_texts(parts.template), render_texts(parts.peripheral)
    return render_text(parts.content), template, peripheral


@pytest.mark.parametrize(
    "layout",
    [
        "<nav><ul>{links}</ul></nav><main>{article}</main><footer>Imprint</footer>",
        "<main><div class=sidebar><nav><ul>{links}</ul></nav></div>{article}</main>",
        "<div role=navigation><ul>{links}</ul></div><div role=main>{article}</div>",
        "<div id=menu><ul>{links}</ul></div><div id=content>{article}</div>",
        "<div class=topNav><ul>{links}</ul></div><div>{article}</div>",
        "<table><tr><td><ul>{links}</ul></td><td>{article}</td></tr></table>",
        "<div class=no-menu><header><ul>{links}</ul></header><article>{article}</article></div>",
    ],
)
def test_menu_is_not_main_content(layout):
    content, template, peripheral = split_html(layout.format(links=MENU_LINKS, article=ARTICLE))
    assert "Menuentry" not in content and "Imprint" not in content
    assert "Expenses" in content and "Travel is booked" in content
    assert "Menuentry 11" in template + peripheral


def test_cookie_notice_that_is_longer_than_the_page_is_template():
    notice = "We use cookies to measure visits, and you may refuse them. " * 40
    content, template, _ = split_html(f"<div class=cookie-banner><p>{notice}</p></div>{ARTICLE}")
    assert "cookies" not in content and "cookies" in template
    assert "Travel is booked" in content


@pytest.mark.parametrize(
    "html",
    [
        f"<main></main><div>{ARTICLE}</div>",
        f"<main><p>Welcome</p></main><div>{ARTICLE}</div>",
        f"<nav>{ARTICLE}</nav>",
        f"<header>{ARTICLE}",
        f"<form id=aspnetForm><div class='page sidebar-left'>{ARTICLE}</div></form>",
        f"<nav><p>Travel is booked by the office. {PROSE}</p></nav>",
    ],
)
def test_misleading_markup_loses_no_content(html):
    assert "Travel is booked" in split_html(html)[0]


def test_list_of_links_in_the_main_landmark_is_content():
    html = f"<main>{ARTICLE}<ul>{MENU_LINKS}</ul><aside>Tip</aside></main>"
    assert "Menuentry 11" in split_html(html)[0]


def test_layout_class_around_the_headline_loses_no_content():
    article = "<h1>Leave</h1><p>You have 28 days.</p><h2>Owner</h2><table><tr><td>HR</table>"
    sidebar = f"<div class=sidebar><nav><ul>{MENU_LINKS}</ul></nav></div>"
    content = split_html(f"<main><div class=grid>{sidebar}<article>{article}</article></div>")[0]
    assert content == "Leave\nYou have 28 days.\nOwner\nHR"


def test_class_name_alone_does_not_drop_text():
    html = f"<h1>Canteen</h1><p>{PROSE}</p><div class=menu><p>Lentil soup, with bread.</p></div>"
    assert "Lentil" in split_html(html)[0]


def test_size_of_the_menu_does_not_change_the_content():
    sidebar = "<div class=related><h3>Related</h3><a href=/x>Leave</a></div>"
    pages = [f"<nav><ul>{MENU_LINKS * n}</ul></nav><div>{ARTICLE}{sidebar}</div>" for n in (1, 50)]
    assert split_html(pages[0])[0] == split_html(pages[1])[0]


def generate_html(generator, words, depth=0):
    words.append(f"w{len(words)}x")
    text = f" {words[-1]} " + "and more, of it. " * generator.randrange(8)
    if depth > 4:
        return text
    tag = generator.choice(TAGS)
    name = generator.choice(["", "", "", "menu", "content", "sidebar", "share", "comments"])
    children = "".join(
        generate_html(generator, words, depth + 1) for _ in range(generator.randrange(4))
    )
    return f"<{tag} class='{name}'>{text}{children}</{tag}>"


@pytest.mark.parametrize("seed", range(10))
def test_each_word_is_in_exactly_one_part(seed):
    generator = random.Random(seed)
    for _ in range(40):
        words = []
        html = "".join(generate_html(generator, words) for _ in range(generator.randrange(1, 4)))
        parts = split_html(html)
        assert sorted(re.findall(r"w\d+x", " ".join(parts))) == sorted(words), html
        assert parts[0].strip(), html


def test_deep_nesting_is_split_without_recursion_error():
    content, _, _ = split_html("<div class=menu><p>Item, one.</p>" * 5000 + ARTICLE)
    assert "Travel is booked" in content
