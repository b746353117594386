"""Every relative link, anchor and repository path in the Markdown files must exist."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
PARSER = MarkdownIt().enable("table")
# A path from a top-level directory, or any other path to a source file. Upper-case placeholders,
# such as AREA, do not match.
REPOSITORY_PATH = re.compile(
    r"(assessments|benchmarks|config|corpora|deploy|docs|scoring|scripts|tests|trainers)/[a-z0-9_./-]*"
    r"|[a-z0-9_./-]+/\w+\.(py|toml|md)"
)


def parse_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    tokens = PARSER.parse(page.read_text("utf-8"))
    slug_counts = Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            slug_counts[re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")] += 1
    return {
        f"{slug}-{index}" if index else slug
        for slug, count in slug_counts.items()
        for index in range(count)
    }


def is_broken_link(page, url):
    parts = urlsplit(url)
    if parts.scheme:
        return False
    target = page.parent / unquote(parts.path) if parts.path else page
    if not target.exists():
        return True
    return bool(parts.fragment) and unquote(parts.fragment) not in parse_anchors(target)


def find_broken_references(page):
    """Yield each URL and backticked repository path in `page` whose target does not exist."""
    for block in PARSER.parse(page.read_text("utf-8")):
        for token in block.children or ():
            if url := token.attrs.get("href") or token.attrs.get("src"):
                if is_broken_link(page, url):
                    yield url
            elif token.type == "code_inline":
                for word in token.content.split():
                    if REPOSITORY_PATH.fullmatch(word) and not (ROOT / word).exists():
                        yield word


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_page_has_no_broken_reference(page):
    assert list(find_broken_references(page)) == []


def test_only_broken_references_are_reported(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `raw` score's range\n\n"
        "[a](#a-raw-scores-range) [b](page.md) [c](https://example.org/) `scripts/test`\n\n"
        "| Broken |\n|---|\n"
        "| [d](absent.md) [e](page.md#absent) ![f](absent.png) `pytest tests/absent` `a/b.py` |\n"
    )
    expected = ["absent.md", "page.md#absent", "absent.png", "tests/absent", "a/b.py"]
    assert list(find_broken_references(page)) == expected
