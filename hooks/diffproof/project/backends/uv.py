"""uv's backend ships the named modules below one root, less what is excluded."""

from diffproof.git import paths
from diffproof.project.backends.source import Placement, Source, below, globs
from diffproof.tables import strings, table_of


def placement(source: Source) -> Placement | None:
    settings = table_of(source.tool("uv", "build-backend"))
    root = paths.join(str(settings.get("module-root", "src")))
    names = strings(settings.get("module-name"))
    if not (names or settings.get("namespace")):
        names = [source.import_name.replace("_stubs", "-stubs")]
    folders = [name.replace(".", "/") for name in names] or [""]
    if not all(source.has_folder(root, folder) for folder in folders):
        return None
    patterns = strings(settings.get("source-exclude")) + strings(settings.get("wheel-exclude"))
    anchored = globs((each for each in patterns if each.startswith("/")), with_contents=False)
    anywhere = globs(f"**/{each}" for each in patterns if not each.startswith("/"))

    def place(file: str) -> str | None:
        inner = below(file, root)
        is_named = inner and any(paths.is_within(inner, folder) for folder in folders)
        return inner if is_named and not (anchored(file) or anywhere(file)) else None

    return place
