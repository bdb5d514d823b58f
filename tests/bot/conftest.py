import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from diffproof.process import Runner
from diffproof_bot.operator import Operator
from diffproof_bot.sandbox.choice import open_back_end
from diffproof_bot.sandbox.protocol import UnavailableError
from tests.bot.rig import engine, index
from tests.bot.rig.pulls import Pull
from tests.fakes import forge as fake
from tests.fakes.github import GitHub
from tests.fakes.gitlab import GitLab
from tests.support import RIG, make_venv, missing

_MIRRORED = ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "flit-core", "uv")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    with index.serving(tmp_path_factory.mktemp("index")) as served:
        for name in (*_MIRRORED, "pytest-xdist", "execnet"):
            served.repack(name)
        yield served


@pytest.fixture(scope="session")
def install(packages):
    """Makes a virtualenv, as a user would."""

    def make(folder, *wanted):
        make_venv(folder)
        command = [find_uv_bin(), "pip", "install", "--quiet", "--no-config", "--no-cache"]
        command += ["--compile-bytecode", f"--default-index={packages.url}", f"--python={folder}"]
        subprocess.run([*command, *wanted], check=True)
        return folder

    return make


@pytest.fixture(scope="session")
def venv_with_pytest(tmp_path_factory, install):
    return install(tmp_path_factory.mktemp("with-pytest"), "pytest")


@pytest.fixture(scope="session")
def engine_address():
    if sys.platform != "linux" or not (shutil.which("podman") and shutil.which("runc")):
        missing("Podman and runc are not installed")
    with engine.podman_service() as address:
        yield address


@pytest.fixture(scope="session")
def working_bubblewrap():
    try:
        return open_back_end("bubblewrap", Operator(), Runner())
    except UnavailableError as error:
        missing(error.cause)


@pytest.fixture
def surroundings(monkeypatch, packages, venv_with_pytest, isolated):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DIFFPROOF_INDEX_URLS", packages.url)
    monkeypatch.setenv("VIRTUAL_ENV", str(venv_with_pytest))


@pytest.fixture
def bubblewrap(surroundings, working_bubblewrap):
    return working_bubblewrap


@pytest.fixture
def docker(monkeypatch, surroundings, engine_address):
    monkeypatch.setenv("DOCKER_HOST", engine_address)
    monkeypatch.setenv("DIFFPROOF_IMAGE", engine.IMAGE)
    monkeypatch.setenv("DIFFPROOF_DOCKER_NETWORK", "host")  # The index is on our loopback.
    return open_back_end("docker", Operator(), Runner())


@pytest.fixture(params=["bubblewrap", "docker"])
def sandbox(request, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_SANDBOX", request.param)
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["github", "gitlab"])
def forge(request, tmp_path, monkeypatch):
    if not (RIG / "schemas").exists():
        missing("`make test` has not fetched GitHub's descriptions of its APIs")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    kind = GitHub if request.param == "github" else GitLab
    with fake.serving(kind(tmp_path / "forge")) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    """Not for longer, since Playwright holds the thread's event loop."""
    from tests.bot.rig.browser import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    from tests.bot.rig.browser import tab

    with tab(browser) as opened:
        yield opened


@pytest.fixture
def pull(forge, repo):
    return Pull(forge, repo)
