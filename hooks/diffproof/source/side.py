"""Everything known about one side of a change."""

from collections.abc import Sequence
from dataclasses import dataclass

from diffproof.git.snapshot import Snapshot
from diffproof.project.discovery import Environments
from diffproof.project.import_path import ImportPath
from diffproof.project.layout import Layout
from diffproof.project.settings import SettingsMap
from diffproof.source.index import Index
from diffproof.source.modules import ModuleFinder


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
    for snapshot in snapshots:
        layout = Layout(snapshot, environments, settings)
        import_path = ImportPath(layout, environments.work_trees)
        index = Index(snapshot, ModuleFinder(layout, import_path))
        sides.append(Side(snapshot, layout, import_path, index))
    for side in sides:
        side.import_path.sides = [other.import_path for other in sides]
    return sides
