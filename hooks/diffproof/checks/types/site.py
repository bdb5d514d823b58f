"""The environment as pyright is allowed to see it.

Through an editable install or an installed copy, a module that the change deleted would still
resolve. So pyright gets a folder of links to site-packages that leaves those out.
"""

import os
import shutil
import sys
from pathlib import Path

from diffproof.project.environment import Environment
from diffproof.project.import_path import ImportPath


def link_environment(environment: Environment, import_path: ImportPath, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    site = folder / "lib" / "site-packages"
    site.mkdir(parents=True)
    hidden = import_path.installed_copies(environment)
    holding_hidden = {above for path in hidden for above in path.parents}

    def link_entries(source: Path, target: Path) -> None:
        for entry in source.iterdir():
            link = target / entry.name
            if entry in hidden or entry.suffix == ".pth" or link.is_symlink():
                continue
            if entry in holding_hidden:
                link.mkdir(exist_ok=True)
                link_entries(entry, link)
            elif not os.path.lexists(link) and not import_path.leads_home(entry, environment):
                _link(entry, link)

    for source in environment.site_packages:
        link_entries(source, site)
    outside = "".join(f"{path}\n" for path in import_path.outside_folders(environment))
    (site / "outside.pth").write_bytes(os.fsencode(outside))


def _link(target: Path, link: Path) -> None:
    if sys.platform != "win32":
        link.symlink_to(target)
    elif target.is_dir():  # Windows allows links only to some users, but junctions to all.
        import _winapi

        _winapi.CreateJunction(str(target), str(link))
    else:
        shutil.copyfile(target, link)
