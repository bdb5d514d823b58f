"""What a long-lived process keeps from one run to the next."""

import threading
from collections.abc import Callable
from typing import Protocol, TypeVar, cast


class Keepable(Protocol):
    def close(self) -> None: ...


K = TypeVar("K", bound=Keepable)


class Warm:
    """Holds one object of each kind. Runs that share it must not overlap."""

    def __init__(self) -> None:
        self._kept: dict[Callable[[], Keepable], Keepable] = {}
        self._lock = threading.Lock()

    def get(self, kind: Callable[[], K]) -> K:
        with self._lock:
            if kind not in self._kept:
                self._kept[kind] = kind()
            return cast(K, self._kept[kind])

    def close(self) -> None:
        """Free everything. The next run starts cold."""
        with self._lock:
            while self._kept:
                self._kept.popitem()[1].close()
