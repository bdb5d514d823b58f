"""The modules that a wheel is taken to ship. Each answer is that of the real backend."""

import pytest

from diffproof.git.snapshot import Snapshot
from diffproof.git.tree import entry_of
from diffproof.project.manifest import read_manifest
from diffproof.project.wheel import read_wheel

CODE = ["a_b/__init__.py", "a_b/m.py", "a_b/sub/__init__.py", "a_b/bare/n.py"]
FLAT = dict.fromkeys([*CODE, "tests/__init__.py", "one.py"], "")
SRC = dict.fromkeys([*(f"src/{path}" for path in CODE), "tests/__init__.py", "src/one.py"], "")
TOP, ALL = "a_b a_b.m", "a_b a_b.m a_b.sub a_b.bare.n"
LISTED = "[tool.setuptools]\npackages = ['a_b']\n"
WHEEL = "[tool.hatch.build.targets.wheel]\n"


def built_by(backend):
    def files(layout, settings="", more=None):
        system = f"[build-system]\nrequires = []\nbuild-backend = '{backend}'\n"
        project = "[project]\nname = 'a-b'\nversion = '1'\ndescription = ''\n"
        return {**layout, "pyproject.toml": system + project + settings, **(more or {})}

    return files


def script(layout, arguments, before=""):
    text = f"from setuptools import *\n{before}\nsetup(name='a-b', {arguments})\n"
    return {**layout, "setup.py": text}


def cfg(layout, options):
    return script(layout, "") | {"setup.cfg": f"[options]\n{options}"}


setuptools, hatch = built_by("setuptools.build_meta"), built_by("hatchling.build")
poetry, flit = built_by("poetry.core.masonry.api"), built_by("flit_core.buildapi")
pdm, uv = built_by("pdm.backend"), built_by("uv_build")

CASES = [
    (setuptools(FLAT), ALL),
    (setuptools(SRC), f"{ALL} one"),
    (setuptools({"one.py": "", "conftest.py": ""}), "one"),
    (setuptools(FLAT, LISTED + "py-modules = ['one']"), f"{TOP} one"),
    (setuptools(FLAT, LISTED, {"MANIFEST.in": "graft a_b\nprune a_b/bare"}), f"{TOP} a_b.sub"),
    (setuptools(FLAT, LISTED, {"MANIFEST.in": "recursive-include a_b *.py"}), ALL),
    (setuptools(FLAT, LISTED + "package-data = {'*' = ['bare/*']}"), f"{TOP} a_b.bare.n"),
    (setuptools(FLAT, "[tool.setuptools.packages.find]\ninclude = ['a_b']"), TOP),
    (
        setuptools(FLAT, "[tool.setuptools.packages.find]\nexclude = ['a_b']"),
        "a_b.sub a_b.bare.n tests",
    ),
    (setuptools(SRC, "[tool.setuptools.packages.find]\nwhere = ['src']"), ALL),
    (setuptools(SRC, "[tool.setuptools.package-dir]\nx = 'src/a_b'"), ALL.replace("a_b", "x")),
    (script(FLAT, "packages=find_packages(exclude=('tests',))"), f"{TOP} a_b.sub"),
    (script(SRC, "packages=find_namespace_packages('src'), package_dir={'': 'src'}"), ALL),
    (script(FLAT, "packages=P + ['a_b.sub']", "P = ['a_b']"), f"{TOP} a_b.sub"),
    (script(FLAT, "packages=['a_b']") | {"MANIFEST.in": "graft a_b"}, TOP),
    (
        cfg(SRC, "packages = find:\npackage_dir =\n  =src\n[options.packages.find]\nwhere = src"),
        f"{TOP} a_b.sub",
    ),
    (cfg(FLAT, "packages = a_b, a_b.bare\npy_modules = one"), f"{TOP} a_b.bare.n one"),
    (script(FLAT, "packages=P", "P = ['a_b']\nP.append('a_b.sub')"), None),
    (script(FLAT, "packages=discover()"), None),
    (script(FLAT, "**options"), None),
    (hatch(FLAT), ALL),
    (hatch(SRC, "", {".gitignore": "bare/\n"}), f"{TOP} a_b.sub"),
    (hatch(SRC, WHEEL + "artifacts = ['n.py']", {".gitignore": "bare/\n"}), ALL),
    (hatch(SRC, WHEEL + "packages = ['src/a_b']\nexclude = ['sub']"), f"{TOP} a_b.bare.n"),
    (hatch(SRC, WHEEL + "only-include = ['src']\nsources = ['src']"), f"{ALL} one"),
    (hatch(FLAT, "[tool.hatch.build]\ninclude = ['a_b/*.py', '/one.py']"), f"{TOP} one"),
    (hatch(FLAT, WHEEL + "packages = ['a_b']\ninclude = ['one.py']"), ALL),
    (hatch(FLAT, WHEEL + "only-packages = true"), f"{TOP} a_b.sub"),
    (hatch(FLAT, WHEEL + "force-include = {'one.py' = 'a_b/two.py'}"), f"{ALL} a_b.two"),
    (hatch(FLAT, "[tool.hatch.build.hooks.custom]"), None),
    (poetry(FLAT), ALL),
    (poetry(SRC, "[tool.poetry]\nexclude = ['src/a_b/sub', '**/n.py']"), TOP),
    (poetry(SRC, "[tool.poetry]\npackages = [{include = 'a_b/*.py', from = 'src'}]"), TOP),
    (
        poetry(
            FLAT,
            "[tool.poetry]\npackages = [{include = 'a_b'}, {include = 'tests', format = 'sdist'}]",
        ),
        ALL,
    ),
    (
        poetry(FLAT, "[tool.poetry]\ninclude = [{path = 'one.py', format = ['wheel']}]"),
        f"{ALL} one",
    ),
    (poetry(FLAT, "[tool.poetry]\npackage-mode = false"), None),
    (flit(SRC), ALL),
    (flit(FLAT, "[tool.flit.module]\nname = 'one'"), "one"),
    (pdm(FLAT), ALL),
    (pdm(SRC), ALL),
    (
        pdm(FLAT, "[tool.pdm.build]\nincludes = ['a_b', 'one.py']\nexcludes = ['a_b/sub']"),
        f"{TOP} a_b.bare.n one",
    ),
    (pdm(FLAT, "[tool.pdm.build]\nexcludes = ['**/n.py']"), f"{TOP} a_b.sub"),
    (uv(SRC), ALL),
    (
        uv(FLAT, "[tool.uv.build-backend]\nmodule-root = ''\nwheel-exclude = ['sub']"),
        f"{TOP} a_b.bare.n",
    ),
    (
        uv(FLAT, "[tool.uv.build-backend]\nmodule-root = ''\nmodule-name = ['a_b', 'tests']"),
        f"{ALL} tests",
    ),
    (uv(SRC, "[tool.uv.build-backend]\nsource-exclude = ['/src/a_b/bare/**']"), f"{TOP} a_b.sub"),
    (built_by("maturin")(FLAT), None),
    ({**FLAT, "pyproject.toml": "[project]\nname = 'a-b'"}, None),
    (setuptools(FLAT, "[tool.setuptools]\npackages = 3\npackage-dir = []\npackage-data = 1"), ""),
]


@pytest.mark.parametrize(("files", "names"), CASES)
def test_the_wheel_ships_what_its_backend_would(tmp_path, files, names):
    tree = {f"lib/{path}": entry_of(text.encode()) for path, text in files.items()}
    wheel = read_wheel(read_manifest(Snapshot(tree, tmp_path, "repo"), "lib"))
    assert (wheel and set(wheel.modules.values())) == (
        None if names is None else set(names.split())
    )
