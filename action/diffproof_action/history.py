"""Fetching what a job's shallow checkout lacks. Its files and branches stay as they are."""

import base64
from dataclasses import replace

from diffproof.errors import DiffproofError
from diffproof.git.repository import Repository
from diffproof_action.service import Remote

_DEPTHS = ("--depth=50", "--depth=1000", "--unshallow")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")


class History:
    def __init__(self, repository: Repository, remote: Remote) -> None:
        self._repository = repository
        self._online = replace(repository, env={**repository.env, **_login(repository, remote)})

    def commit(self, name: str) -> str:
        """The id of a commit or `refs/heads/` branch, which is fetched if need be."""
        if name.startswith("refs/heads/"):
            listed = self._ask("ls-remote", "origin", name).splitlines()
            ids = [line.split("\t")[0] for line in listed if line.endswith(f"\t{name}")]
            if not ids:
                raise DiffproofError(f"origin has no {name}", "Check the job's checkout.")
            name = ids[0]
        if not self._repository.commit(name):
            self._ask(*_FETCH, *["--depth=1"] * self._repository.is_shallow(), "origin", name)
        return name

    def connect(self, base: str, head: str) -> None:
        """Deepen until their merge base is certain."""
        for depth in _DEPTHS:
            if not self._repository.is_shallow() or not self._is_cut_between(base, head):
                return
            self._ask(*_FETCH, depth, "origin", base, head)

    def _is_cut_between(self, base: str, head: str) -> bool:
        """Finding a common ancestor is not enough: a nearer one could lie behind the cut."""
        cuts = self._repository.git_path("shallow").read_text(encoding="ascii").split()
        apart = self._repository.git("rev-list", f"{base}...{head}").text.split()
        return not set(cuts).isdisjoint(apart)

    def _ask(self, *arguments: str) -> str:
        done = self._online.attempt(*arguments)
        if done.returncode:
            raise DiffproofError(
                f"Could not fetch the commits to compare: {done.complaint}",
                "Let the job's token read the repository, or check out with the full history.",
            )
        return done.text


def _login(repository: Repository, remote: Remote) -> dict[str, str]:
    """In variables, so that the token is in no argument or file, and for the forge alone."""
    if not remote.token:
        return {}
    key = f"http.{remote.server_url}/.extraheader"
    login = base64.b64encode(f"{remote.user}:{remote.token}".encode()).decode()
    first = int(repository.env.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + 2)}
    # An empty value drops the header that the checkout left, since two would be refused.
    for number, value in enumerate(["", f"Authorization: Basic {login}"], start=first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
