"""A type checker's language server on the user's own files, for completion, hover and the like."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from diffproof.project.discovery import Environments
from diffproof.project.environment import Environment
from diffproof.tables import Table


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    variables: Mapping[str, str]
    initialization_options: Table | None = None
    settings: Table | None = None
    """To be sent once it is initialized."""


@dataclass(frozen=True)
class Navigation(ABC):
    """A server that was started for one of these suits any that is equal."""

    ready_message: ClassVar[re.Pattern[str] | None] = None
    """What it logs once it knows all files, if it answers requests before that."""

    root: Path
    search_roots: tuple[str, ...] = ()
    environment: Environment | None = None
    """None while the project cannot be read."""
    environments: Environments | None = field(default=None, compare=False)

    @abstractmethod
    def launch(self, home: Path) -> Launch:
        """`home` is an empty folder that lasts as long as the server."""
