from tests.manual.pages import PAGES, ROOT


def test_the_manual_stays_short():
    pages = [page for page in PAGES if page == ROOT / "README.md" or ROOT / "docs" in page.parents]
    assert sum(len(page.read_text().split()) for page in pages) < 22_000
