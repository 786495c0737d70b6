import pytest

from tests.support import editions
from tests.support.sites import make_site, mkdocs


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Every kind of page, in both languages. Tests only read it."""
    folder = tmp_path_factory.mktemp("web") / "lab"
    home = make_site(folder, editions.every_kind(), ("en", "tr"))
    mkdocs(home, SITE_URL="https://example.org/lab")
    return home


@pytest.fixture
def site(home):
    """An empty site in the working folder."""
    return make_site(home.root)
