"""Making a repository many times as large, with code as realistic as its own."""

import re
from pathlib import Path, PurePosixPath

from benchmarks.scratch import commit_all, git


def grow(repository: Path, times: int) -> None:
    """Commit renamed copies of the Python files. Each copy imports only from itself."""
    listing = git(repository, "ls-files", "-z", "*.py", "*.pyi")
    files = [PurePosixPath(name) for name in listing.split("\0") if name]
    folders = {file.parent for file in files if file.name == "__init__.py"}
    packages = {folder for folder in folders if folder.name and folders.isdisjoint(folder.parents)}
    names = "|".join(sorted(re.escape(package.name) for package in packages))
    mention = re.compile(rf"(?<![\w.])(?:{names})\b".encode())
    for file in files:
        source = (repository / file).read_bytes()
        for number in range(2, times + 1):
            copy = repository / _renamed(file, packages, number)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(mention.sub(rb"\g<0>_%d" % number, source) if packages else source)
    commit_all(repository)


def _renamed(file: PurePosixPath, packages: set[PurePosixPath], number: int) -> PurePosixPath:
    for package in packages.intersection(file.parents):
        return package.with_name(f"{package.name}_{number}") / file.relative_to(package)
    return f"copy_{number}" / file
