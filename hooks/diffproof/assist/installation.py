"""How this copy of diffproof was installed."""

import json
import shutil
import sys
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from diffproof.tables import Table, dig


def origin() -> Table:
    try:
        return json.loads(distribution("diffproof").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return {}


def lacking_on_path() -> str | None:
    if shutil.which("diffproof"):
        return None
    folder = Path(sys.executable).parent
    return f"The hook runs the diffproof on PATH, and there is none. Add {folder} to PATH."


def how_to_add_the_extra() -> str:
    """From where we came, since the name alone would fetch a stranger's package."""
    source, prefix = origin(), Path(sys.prefix)
    if not (url := source.get("url")):
        return 'Run `pip install ".[bot]"` in a clone of diffproof.'
    if revision := dig(source, "vcs_info", "commit_id"):
        url = f"git+{url}@{revision}"
    if (prefix / "uv-receipt.toml").exists():
        installer = "uv tool install"
    elif (prefix / "pipx_metadata.json").exists():
        installer = "pipx install --force"
    elif (distribution("diffproof").read_text("INSTALLER") or "").strip() == "uv":
        installer = f'uv pip install --python "{sys.executable}"'
    else:
        installer = f'"{sys.executable}" -m pip install'
    return f'Run `{installer} "diffproof[bot] @ {url}"`.'
