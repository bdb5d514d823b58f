"""Compare our verdict on a project's import-linter contracts with import-linter's own.

A clone is checked as it is, then with one seeded import added at a time, until enough of those have
broken a contract. The harmless ones on the way are compared too.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path


def import_linter_passes(clone: Path, source_root: Path) -> bool:
    # From outside the clone's package, which may be import-linter itself.
    script = (
        "import sys; from importlinter import cli; import grimp, importlib.util as util\n"
        f"root = {str(source_root)!r}; real = util.find_spec\n"
        "from importlib.machinery import PathFinder\n"
        "util.find_spec = lambda name, *a: PathFinder.find_spec(name, [root]) or real(name, *a)\n"
        "sys.exit(cli.lint_imports(no_cache=True))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=clone, capture_output=True, text=True)
    if "Contracts:" not in done.stdout:
        sys.exit(f"import-linter could not check: {done.stdout}{done.stderr}")
    return done.returncode == 0


def blamed_files(clone: Path, *selector: str) -> set[str]:
    command = [sys.executable, "-m", "diffproof", "check", "--only=architecture", "--format=json"]
    done = subprocess.run([*command, *selector], cwd=clone, capture_output=True, text=True)
    if done.returncode == 2:
        sys.exit(done.stderr)
    findings = json.loads(done.stdout)["findings"]
    return {f["path"] for f in findings if f["code"].startswith("IMP") and f["severity"] == "error"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", metavar="REPO", type=Path)
    parser.add_argument("package", help="its folder in the repository, such as src/shop")
    parser.add_argument("--bad", type=int, default=20, help="how many bad imports to try")
    arguments = parser.parse_args()
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        os.environ["DIFFPROOF_CACHE_DIR"] = str(Path(folder, "cache"))
        subprocess.run(["git", "clone", "--quiet", arguments.repository, clone], check=True)
        package: Path = clone / arguments.package
        files = sorted(package.rglob("*.py"))
        theirs, ours = import_linter_passes(clone, package.parent), not blamed_files(clone, "--all")
        print(f"Clean tree: import-linter passes: {theirs}; diffproof passes: {ours}")

        tally: Counter[str] = Counter()
        while tally["bad"] < arguments.bad and tally.total() < 50 * arguments.bad:
            importer, imported = rng.sample(files, 2)
            parts = imported.relative_to(package.parent).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            original = importer.read_bytes()
            importer.write_bytes(original + f"\nimport {name}\n".encode())
            is_bad = not import_linter_passes(clone, package.parent)
            path = importer.relative_to(clone).as_posix()
            agree = blamed_files(clone) == ({path} if is_bad else set())
            importer.write_bytes(original)
            tally["bad" if is_bad else "harmless"] += 1
            if not agree:
                tally["disagreements"] += 1
                print(f"Disagreement on `import {name}` in {path}")
    print(f"{tally['bad']} bad and {tally['harmless']} harmless imports: ", end="")
    print(f"{tally['disagreements']} disagreements")


if __name__ == "__main__":
    main()
