import pytest
from github.Auth import Token

from diffproof_bot.forges.github import GitHub
from diffproof_bot.forges.github_api import GitHubApi
from diffproof_bot.forges.gitlab import GitLab
from diffproof_bot.forges.gitlab_api import GitLabApi
from diffproof_bot.forges.model import Site
from diffproof_bot.forges.publisher import Publisher
from tests.fakes.forge import NUMBER, REPOSITORY, TOKEN
from tests.fakes.gitlab import PROJECT


@pytest.fixture
def waits():
    return []


@pytest.fixture
def publisher(forge, waits):
    """Makes a new one, as each job does, for the head as it stands."""

    def make(token=TOKEN, name="diffproof", **options):
        site = Site(forge.dialect, f"{forge.url}/{REPOSITORY}", forge.head, NUMBER, name)
        if forge.dialect == "github":
            adapter = GitHub(site, GitHubApi(forge.api_url, Token(token)), REPOSITORY)
        else:
            adapter = GitLab(site, GitLabApi(forge.url, token), PROJECT)
        return Publisher(adapter, sleep=waits.append, **options)

    return make


@pytest.fixture
def publish(publisher):
    def run(review, **options):
        one = publisher(**options)
        one.begin()
        return one.publish(review)

    return run
