"""The commands and their arguments. Each command is imported only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from diffproof.errors import DiffproofError
from diffproof.finding import CHECK_NAMES
from diffproof.process import Runner
from diffproof.report.terminal import printable

if TYPE_CHECKING:
    from diffproof.gate.options import Options
    from diffproof.git.change import Selector

FORMATS = ("text", "json", "sarif", "github", "gitlab", "rdjson")


def run_command(arguments: Sequence[str], runner: Runner) -> int:
    options = _parser().parse_args(arguments)
    return options.command(options, runner)


def _check(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.check import EXIT_CODES, run_check, write_report

    selector = _selector(options)
    chosen = replace(_gate_options(options), paths=options.paths, exhaustive=options.exhaustive)
    for_people = options.format == "text" and options.output is None
    stream = sys.stdout if for_people else sys.stderr
    result = run_check(selector, chosen, runner, stream if options.verbose else None)
    write_report(result, options.format, options.output)
    return EXIT_CODES[result.verdict]


def _review(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import ReviewRequest, load

    gate = replace(_gate_options(options), paths=options.paths, exhaustive=options.exhaustive)
    request = ReviewRequest(
        _selector(options),
        replace(gate, only=[name for name in gate.only if name in CHECK_NAMES] or ["syntax"]),
        options.only is None or "test" in options.only,
        options.sandbox,
        options.sandbox_checks,
        options.format,
        options.output,
        options.trace,
        options.verbose,
    )
    return load("review")(request, runner)


def _hook(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.hook import run_hook

    return run_hook(_gate_options(options), runner, push=options.push, verbose=options.verbose)


def _daemon(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.daemon import run_daemon

    run_daemon(stop=options.action == "stop", everywhere=options.all)
    return 0


def _init(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.init import run_init

    run_init(
        _gate_options(options),
        runner,
        layers=options.layers,
        mypy=options.mypy,
        replay=options.replay,
    )
    return 0


def _infer(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.assist.infer.solution import propose
    from diffproof.cli.infer import run_infer

    chosen = replace(_gate_options(options), paths=options.paths)
    run_infer(chosen, runner, propose, write=options.write)
    return 0


def _doctor(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.assist.doctor import diagnose, without_extra
    from diffproof.cli.extension import MissingExtraError, load

    try:
        sandboxes = load("doctor")(runner)
    except MissingExtraError:
        sandboxes = without_extra()
    for line in diagnose(Path.cwd(), _gate_options(options), runner, sandboxes):
        print(printable(line))
    return 0


def _explain(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.assist.explain import explain, rules_page

    print(explain(options.code, runner) if options.code else rules_page(), end="")
    return 0


def _gate_options(options: argparse.Namespace) -> "Options":
    from diffproof.gate.options import Options

    only = getattr(options, "only", None) or Options.only
    return Options(only, python=options.python, config=options.config)


def _selector(options: argparse.Namespace) -> "Selector":
    from diffproof.git.change import Selector

    if options.head and not (options.base or options.all):
        raise DiffproofError("--head needs something to be compared with", "Add --base REF.")
    return Selector(options.staged, options.base, options.head, options.all)


def _add_check_choices(parser: argparse.ArgumentParser, known: tuple[str, ...]) -> None:
    def check_names(text: str) -> list[str]:
        names = [name.strip() for name in text.split(",")]
        for name in names:
            if name not in known:
                from diffproof.config import suggest

                raise argparse.ArgumentTypeError(f"no check `{name}`; {suggest(name, known)}")
        return [name for name in known if name in names]

    parser.add_argument(
        "--only", metavar="NAMES", type=check_names, help=f"any of {','.join(known)}"
    )
    parser.add_argument("--verbose", action="store_true", help="say why each file was checked")


def _add_change_choices(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="*", type=Path, help="report only on these")
    head = parser.add_mutually_exclusive_group()
    head.add_argument("--staged", action="store_true", help="check the index")
    head.add_argument("--head", metavar="REF", type=_ref, help="check this commit")
    base = parser.add_mutually_exclusive_group()
    base.add_argument("--base", metavar="REF", type=_ref, help="against the merge base with this")
    base.add_argument("--all", action="store_true", help="report old findings too; needs no git")
    parser.add_argument("--exhaustive", action="store_true", help="check every file on both sides")
    parser.add_argument("--format", choices=formats, default="text")
    parser.add_argument("--output", metavar="FILE", type=Path, help="write the report here")


def _ref(text: str) -> str:
    if not text.strip():  # An unset variable in a CI script must not mean "compare with HEAD".
        raise argparse.ArgumentTypeError("the ref is empty; name a branch, tag or commit")
    return text


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"diffproof {version('diffproof')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="diffproof",
        description="Report what a change to a Python repository broke, and nothing else.",
        epilog="Exit codes: 0 no new error, 1 new errors, 2 could not check.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    project = argparse.ArgumentParser(add_help=False)
    project.add_argument("--python", metavar="PATH", help="the project's interpreter or virtualenv")
    project.add_argument("--config", metavar="FILE", type=Path, help="another settings file")
    gate = argparse.ArgumentParser(add_help=False, parents=[project])
    _add_check_choices(gate, CHECK_NAMES)

    about = "check a change; by default the work tree against HEAD"
    check = commands.add_parser("check", parents=[gate], help=about, description=about)
    check.set_defaults(command=_check)
    _add_change_choices(check, FORMATS)

    about = "check a change, then run its tests in a sandbox; needs the extra `bot`"
    review = commands.add_parser("review", parents=[project], help=about, description=about)
    review.set_defaults(command=_review)
    _add_check_choices(review, (*CHECK_NAMES, "test"))
    _add_change_choices(review, (*FORMATS, "markdown"))
    review.add_argument(
        "--sandbox",
        choices=("docker", "bubblewrap", "none"),
        help="by default, whichever starts; `none` runs the code with your own rights",
    )
    review.add_argument(
        "--sandbox-checks", action="store_true", help="run the static checks there too"
    )
    review.add_argument(
        "--trace", metavar="FILE", type=Path, help="write every event here, as JSON lines"
    )

    about = "run as a git or pre-commit hook"
    hook = commands.add_parser("hook", parents=[gate], help=about, description=about)
    hook.set_defaults(command=_hook)
    hook.add_argument("--push", action="store_true", help="read the refs of a push from stdin")

    about = "show or stop the background process that keeps checks quick"
    daemon = commands.add_parser("daemon", help=about, description=about)
    daemon.set_defaults(command=_daemon)
    daemon.add_argument("action", choices=("status", "stop"))
    daemon.add_argument("--all", action="store_true", help="those of every repository")

    about = "add the hook and a settings block to this repository"
    init = commands.add_parser("init", parents=[project], help=about, description=about)
    init.set_defaults(command=_init)
    switch = argparse.BooleanOptionalAction
    init.add_argument("--layers", action=switch, help="enforce the layers that it proposes")
    init.add_argument("--mypy", action=switch, help="check types with mypy, instead of pyright")
    init.add_argument(
        "--replay", action=switch, help="show what the last 20 commits would have got"
    )

    about = "propose annotations for parameters and returns, as a diff"
    infer = commands.add_parser("infer", parents=[project], help=about, description=about)
    infer.set_defaults(command=_infer)
    infer.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="files or folders")
    infer.add_argument("--write", action="store_true", help="apply the diff instead of printing it")

    about = "show the interpreter, roots, tools and settings that were found, and what is missing"
    doctor = commands.add_parser("doctor", parents=[project], help=about, description=about)
    doctor.set_defaults(command=_doctor)

    about = "describe a rule, or all of diffproof's own"
    explain = commands.add_parser("explain", help=about, description=about)
    explain.set_defaults(command=_explain)
    explain.add_argument("code", metavar="CODE", nargs="?")
    return parser
