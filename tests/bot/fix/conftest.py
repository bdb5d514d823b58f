import pytest

from tests.fakes.model import serving


@pytest.fixture
def model(monkeypatch, bubblewrap):
    with serving() as served:
        monkeypatch.setenv("DIFFPROOF_MODEL", "openai/gpt-4o-mini")
        monkeypatch.setenv("DIFFPROOF_API_BASE", served.url)
        monkeypatch.setenv("DIFFPROOF_API_KEY", "key-for-the-tests")
        yield served
