import pytest

from bench.site.starter import init_site


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    """Drawing takes most of an approval's time. A build draws what it misses."""
    monkeypatch.setattr("bench.publish.approval.saving.store_charts", lambda *arguments: None)


@pytest.fixture
def site(home):
    init_site(home.root, ("en", "tr"))
    return home
