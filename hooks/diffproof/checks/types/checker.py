"""What pyright, mypy and ty have in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, Protocol, TypeVar

from diffproof.checks.job import Job
from diffproof.checks.types.site import Site
from diffproof.finding import Finding
from diffproof.project.environment import Environment
from diffproof.source.side import Side


class ToolSettings(Protocol):
    @property
    def folder(self) -> str: ...

    @property
    def files(self) -> tuple[str, ...]:
        """Where the options came from; empty for a project that does not configure the tool."""
        ...

    def covers(self, path: str) -> bool: ...


S = TypeVar("S", bound=ToolSettings, covariant=True)


@dataclass(frozen=True)
class Checker(ABC, Generic[S]):
    """One tool on one side, under one project's settings and in one environment."""

    name: ClassVar[str]
    follows_returns: ClassVar[bool]

    side: Side
    settings: S
    environment: Environment
    strict: bool

    @cached_property
    def site(self) -> Site:
        return Site(self.environment, self.side.import_path)

    @cached_property
    def identity(self) -> str:
        facts = [self.name, self.settings.folder, self.site.identity, self.influences()]
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()

    @abstractmethod
    def influences(self) -> object:
        """The tool's version and its effective settings, with no path of a side or a cache."""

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
