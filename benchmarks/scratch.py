"""Repositories that a benchmark may alter."""

import shutil
import subprocess
from pathlib import Path

_IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


def git(repository: Path, *arguments: str) -> str:
    command = ["git", *_IDENTITY, *arguments]
    done = subprocess.run(command, cwd=repository, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout.strip()


def clone(source: Path, target: Path) -> Path:
    """Shares the source's objects, and writes nothing there."""
    git(source, "clone", "--quiet", "--shared", "--no-checkout", ".", str(target))
    return target


def check_out(repository: Path, commit: str) -> None:
    git(repository, "checkout", "--quiet", "--force", "--detach", commit)


def stage(repository: Path, commit: str) -> None:
    """As things stood just before the commit was made."""
    check_out(repository, commit)
    git(repository, "reset", "--quiet", "--soft", f"{commit}^")


def commit_all(repository: Path) -> str:
    git(repository, "add", "--all")
    git(repository, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message=Benchmark")
    return git(repository, "rev-parse", "HEAD")


def repository_from(folder: Path, target: Path) -> Path:
    """A new repository whose one commit is a copy of the folder."""
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns(".git", ".venv", "__pycache__"))
    git(target, "init", "--quiet")
    commit_all(target)
    return target
