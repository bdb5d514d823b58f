"""Everything known about one side of a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from diffproof.git.snapshot import Snapshot
from diffproof.project.discovery import Environments
from diffproof.project.import_path import ImportPath
from diffproof.project.layout import Layout
from diffproof.project.settings import SettingsMap
from diffproof.source.index import Index
from diffproof.source.module import Module
from diffproof.source.modules import RepositoryFinder


@dataclass(frozen=True, eq=False)
class Side:
    snapshot: Snapshot
    layout: Layout
    import_path: ImportPath
    index: Index


def open_sides(
    snapshots: Sequence[Snapshot], environments: Environments, settings: SettingsMap
) -> list[Side]:
    sides: list[Side] = []
    parsed: dict[tuple[str, str], Module] = {}

    def read(snapshot: Snapshot, path: str) -> Module:
        """A file that is the same on several sides is parsed once."""
        text = snapshot.text(path) if path in snapshot else ""
        return parsed.setdefault((path, text), Module(path, text))

    for snapshot in snapshots:
        layout = Layout(snapshot, environments, settings)
        import_path = ImportPath(layout, environments.work_trees)
        index = Index(partial(read, snapshot), RepositoryFinder(layout, import_path))
        sides.append(Side(snapshot, layout, import_path, index))
    for side in sides:
        side.import_path.sides = [other.import_path for other in sides]
    return sides
