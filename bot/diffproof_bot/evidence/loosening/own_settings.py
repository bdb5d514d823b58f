"""diffproof's settings for a pull request, which its author does not get to choose."""

from dataclasses import replace

from diffproof.config import Settings
from diffproof.errors import SettingsError
from diffproof.git import listing
from diffproof.git.change import Change
from diffproof.git.repository import Repository
from diffproof.project.settings import SettingsMap, read_settings


def settings_of_target(change: Change, repository: Repository, target: str) -> SettingsMap:
    """From the branch's tip. At the merge base, an author could pick older and laxer ones."""
    proposed = read_settings(change, None)  # Broken ones would stop every review once merged.
    try:
        settings = read_settings(
            replace(change, head=listing.commit_tree(repository, target)), None
        )
    except SettingsError:
        if not _are_broken(replace(change, head=change.bases[0])):
            raise
        settings = SettingsMap(
            {"": Settings()}
        )  # This change mends them, and must be able to pass.
    return replace(settings, proposed=proposed)


def _are_broken(change: Change) -> bool:
    try:
        read_settings(change, None)
    except SettingsError:
        return True
    return False
