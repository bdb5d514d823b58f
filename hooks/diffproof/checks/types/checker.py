"""What pyright, mypy and ty have in common."""

import hashlib
import json
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, Protocol, TypeVar

from diffproof.checks.job import Job
from diffproof.checks.types.site import Site
from diffproof.errors import DiffproofError, SettingsError
from diffproof.finding import Finding
from diffproof.process import Completed, Runner
from diffproof.project.environment import Environment
from diffproof.semantic.side import Side


class ToolSettings(Protocol):
    @property
    def folder(self) -> str: ...

    @property
    def files(self) -> tuple[str, ...]:
        """Where the options came from; empty for a project that does not configure the tool."""
        ...

    def covers(self, path: str) -> bool:
        """Whether the project's own selection has the file. The tool's defaults play no part."""
        ...

    def includes(self, path: str) -> bool:
        """Likewise, before anything is excluded."""
        ...

    def skips_by_default(self, path: str) -> bool:
        """Whether the tool would pass over the file for its name, such as `dist` or `.github`."""
        ...


S = TypeVar("S", bound=ToolSettings, covariant=True)


@dataclass(frozen=True)
class Checker(ABC, Generic[S]):
    """One tool on one side, under one project's settings and in one environment."""

    name: ClassVar[str]

    side: Side
    settings: S
    environment: Environment
    strict: bool

    @property
    def folder(self) -> str:
        """Tells this checker from the repository's others."""
        return self.settings.folder

    @property
    def keeps_severities(self) -> bool:
        """Whether the project has promised to satisfy the tool."""
        return bool(self.settings.files) or self.strict

    @property
    def settings_error(self) -> SettingsError | None:
        return None

    def covers(self, path: str) -> bool:
        """False for a file that the project leaves out. It is checked only for what breaks."""
        return self.settings.covers(path)

    def is_promised(self, path: str) -> bool:
        """Whether the project has promised that this file satisfies the tool."""
        if self.settings.files:
            return self.covers(path) and not self.settings.skips_by_default(path)
        return self.strict and self.covers(path)

    @cached_property
    def stops(self) -> dict[str, str]:
        """After asking: the files that the tool gave up on, each with the error that stopped it."""
        return {}

    @cached_property
    def provisional(self) -> set[str]:
        """Files that were checked while a module that they may need could not be read."""
        return set()

    @cached_property
    def site(self) -> Site:
        return Site(self.environment, self.side.import_path)

    @cached_property
    def identity(self) -> str:
        facts = [self.name, self.folder, self.site.identity, self.influences()]
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()

    @abstractmethod
    def influences(self) -> object:
        """The tool's version and its effective settings, with no path of a side or a cache."""

    @abstractmethod
    def version(self, runner: Runner) -> str: ...

    @abstractmethod
    def follows_returns(self) -> bool: ...

    @abstractmethod
    def is_local(self) -> bool: ...

    @abstractmethod
    def extra_roots(self) -> tuple[str, ...]: ...

    @abstractmethod
    def suits_a_server(self, files: Sequence[str]) -> bool:
        """Whether a language server would answer for these files as the command line does."""

    @abstractmethod
    def run(self, files: Sequence[str], job: Job) -> list[Finding]:
        """Check these files, from the command line."""

    def failure(self, reason: str) -> DiffproofError:
        return DiffproofError(
            f"{self.name} failed: {reason}",
            "Check its settings and the free memory, or `exclude` the file that it fails on.",
        )

    def unreadable(self, done: Completed) -> DiffproofError:
        is_telling = done.returncode or done.stderr.strip()
        return self.failure(done.complaint if is_telling else "its output could not be read")

    @contextmanager
    def settings_file(self, text: str, suffix: str) -> Generator[str]:
        """Always a file of our own, or the tool would take a parent folder's or the user's."""
        folder = self.side.snapshot.root / self.settings.folder
        handle, name = tempfile.mkstemp(suffix, f".{self.name}-", folder)
        try:
            with os.fdopen(handle, "w", encoding="utf-8") as file:
                file.write(text)
            yield name
        finally:
            Path(name).unlink(missing_ok=True)
