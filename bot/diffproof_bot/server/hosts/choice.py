"""Which forge a job talks to."""

from diffproof_bot.forges.protocol import DeniedError
from diffproof_bot.server.hosts.github import GitHubHost
from diffproof_bot.server.hosts.gitlab import GitLabHost
from diffproof_bot.server.hosts.protocol import Host
from diffproof_bot.server.orders import Project
from diffproof_bot.server.settings import ServerSettings


def host_of(project: Project, settings: ServerSettings) -> Host:
    if project.forge == "github" and settings.github_private_key:
        return GitHubHost(settings, project)
    if project.forge == "gitlab" and settings.gitlab_token:
        return GitLabHost(settings, project)
    raise DeniedError(f"This worker has no settings for {project.forge}")
