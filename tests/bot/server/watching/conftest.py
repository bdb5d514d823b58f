import pytest

from tests.bot.rig.watching import PUBLIC_URL, SECRET, web_process


@pytest.fixture(scope="session")
def web(tmp_path_factory):
    with web_process(tmp_path_factory.mktemp("web")) as served:
        yield served


@pytest.fixture
def owner(request):
    """Of repositories that no other test has."""
    return f"o{abs(hash(request.node.nodeid))}"


@pytest.fixture
def bot(bot):
    bot.variables |= {"DIFFPROOF_JWT_SECRET": SECRET, "DIFFPROOF_PUBLIC_URL": PUBLIC_URL}
    yield bot
    assert "eyJ" not in bot.log
