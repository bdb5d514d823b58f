"""Read-only questions to git."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from diffproof.errors import DiffproofError
from diffproof.process import Completed, Runner

_LOCATIONS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)
DEEPEN = "Run `git fetch --unshallow` (in GitHub Actions, check out with `fetch-depth: 0`)."


@dataclass(frozen=True)
class Repository:
    root: Path
    runner: Runner
    env: Mapping[str, str]
    git_folder: Path | None = None
    common_folder: Path | None = None
    """These two are given when `find` learnt them along with the root, which saves asking."""

    @classmethod
    def find(cls, folder: Path, runner: Runner) -> "Repository | None":
        """The repository around a folder, seen through the index of any commit under way."""
        env = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        env |= {name: str(folder / env[name]) for name in _LOCATIONS if env.get(name)}
        top = ["git", "rev-parse", "--show-toplevel"]
        done = runner.run([*top, "--git-dir", "--git-common-dir"], cwd=folder, env=env)
        if done.returncode == 0:
            root, own, common, *more = done.text.split("\n")
            if more:  # A line break in a folder's name.
                return cls(Path(runner.run(top, cwd=folder, env=env).text), runner, env)
            return cls(Path(root), runner, env, folder / own, folder / common)
        if "not a git repository" in done.complaint:
            return None
        raise DiffproofError(
            f"git cannot use this folder: {done.complaint}", "Run diffproof in a work tree."
        )

    def submodule(self, path: str) -> "Repository | None":
        if not (self.root / path / ".git").exists():
            return None
        env = {name: value for name, value in self.env.items() if name not in _LOCATIONS}
        return Repository(self.root / path, self.runner, env)

    def attempt(self, *arguments: str, stdin: bytes = b"") -> Completed:
        return self.runner.run(["git", *arguments], cwd=self.root, env=self.env, stdin=stdin)

    def git(self, *arguments: str, stdin: bytes = b"") -> Completed:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise DiffproofError(
                f"`git {arguments[0]}` failed: {done.complaint}",
                "Check the repository with `git status` and `git fsck`.",
            )
        return done

    def records(self, command: str, *arguments: str) -> list[str]:
        return os.fsdecode(self.git(command, "-z", *arguments).stdout).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        if ":" in ref:  # A suffix would become part of a ref such as `:/message`.
            named = self.attempt(*verify, ref)
            if named.returncode:
                return None
            ref = named.text
        done = self.attempt(*verify, f"{ref}^{{commit}}")
        return None if done.returncode else done.text

    def require_commit(self, ref: str) -> str:
        if commit := self.commit(ref):
            return commit
        remedy = "Check the spelling, or fetch it."
        if self.commit(f"origin/{ref}"):
            remedy = f"Did you mean `origin/{ref}`?"
        elif self.is_shallow():
            remedy = f"This clone is shallow and may lack it. {DEEPEN}"
        raise DiffproofError(f"Unknown ref `{ref}`", remedy)

    def merge_base(self, ref: str, other: str, *merging: str) -> str:
        """With `merging`, the base for the commit that would merge those into `other`."""
        done = self.attempt("merge-base", *map(self.require_commit, (ref, other)), *merging)
        if done.returncode == 0:
            return done.text
        cause = f"`{ref}` and `{other}` have no merge base"
        if self.is_shallow():
            raise DiffproofError(f"{cause} in this shallow clone", DEEPEN)
        raise DiffproofError(cause, "Name a base that shares history with the head.")

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").text == "true"

    def git_path(self, name: str) -> Path:
        return self.root / self.git("rev-parse", "--git-path", name).text

    def main_work_tree(self) -> Path:
        folder = self.common_folder or self.root / self.git("rev-parse", "--git-common-dir").text
        common = folder.resolve()
        return common.parent if common.name == ".git" else self.root

    def parents_of_next_commit(self) -> list[str]:
        merge_head = (self.git_folder or self.git_path(".")) / "MERGE_HEAD"
        if merge_head.exists():
            merged = merge_head.read_text(encoding="ascii").split()
        else:
            # pre-merge-commit runs before MERGE_HEAD is written; only these variables tell.
            merged = [name[8:] for name in sorted(self.env) if name.startswith("GITHEAD_")]
        return list(dict.fromkeys(filter(None, map(self.commit, ["HEAD", *merged]))))

    def default_branch(self) -> str | None:
        """The branch that changes are merged into, preferring the remote's copy."""
        variables = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_DEFAULT_BRANCH")
        targets = [f"origin/{self.env[name]}" for name in variables if self.env.get(name)]
        remote_head = self.attempt("symbolic-ref", "--short", "refs/remotes/origin/HEAD").text
        usual = ["main", "master", "trunk", self.attempt("config", "init.defaultBranch").text]
        usual = [*filter(None, usual), "develop"]
        candidates = [*targets, remote_head, *(f"origin/{name}" for name in usual), *usual]
        return next((name for name in candidates if name and self.commit(name)), None)

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for line in self.git("cat-file", "--batch-check", stdin=_lines(ids)).text.splitlines():
            blob, kind, *size = line.split()
            if kind != "blob":
                raise DiffproofError(
                    f"git object {blob} is missing", "Run `git fetch`, then `git fsck`."
                )
            sizes[blob] = int(size[0])
        return sizes

    def blobs(self, ids: Iterable[str], max_bytes: int) -> dict[str, bytes]:
        """The contents of those blobs that are within the size limit."""
        sizes = {blob: size for blob, size in self.sizes(ids).items() if size <= max_bytes}
        stream = self.git("cat-file", "--batch", stdin=_lines(sizes)).stdout
        contents: dict[str, bytes] = {}
        position = 0
        for blob, size in sizes.items():
            start = stream.index(b"\n", position) + 1
            contents[blob] = stream[start : start + size]
            position = start + size + 1
        return contents


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
