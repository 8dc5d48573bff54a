"""Every relative link in the docs leads to a file, and to a heading if it names one. So does a path in code."""

import re

import pytest

from devtools.cluster.places import ROOT

INDEX = ROOT / "docs/README.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    others = [str(page.relative_to(INDEX.parent)) for page in PAGES[1:] if page != INDEX]
    assert [page for page in others if f"({page})" not in INDEX.read_text()] == []


def test_the_code_map_links_to_the_files_that_it_names():
    page = ROOT / "docs/contributing/code-map.md"
    named = re.findall(r"`([\w/]+\.\w+)`(?:\]\(([^)]+)\))?", page.read_text())
    assert named
    assert [name for name, path in named if not (path.endswith(f"/{name}") and (page.parent / path).is_file())] == []


def test_the_repository_paths_in_the_pages_exist():
    pattern = r"`((?:operator|sidecar|devtools|tests|charts|crds|examples|docs)/[\w/.-]*)`"
    named = {path for page in PAGES for path in re.findall(pattern, page.read_text())}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []
