"""The commands. Each is imported only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from diffproof.cli.arguments import build_parser
from diffproof.cli.guard import run_stoppably
from diffproof.errors import DiffproofError
from diffproof.finding import CHECK_NAMES
from diffproof.process import Runner
from diffproof.report.terminal import printable

if TYPE_CHECKING:
    from diffproof.cli.extension import ReviewRequest
    from diffproof.gate.options import Options
    from diffproof.git.selector import Selector

_GIVE_A_VERDICT = ("check", "ci", "fix", "hook", "review")


def run_command(arguments: Sequence[str], runner: Runner) -> int:
    options = build_parser().parse_args(arguments)
    command = partial(_COMMANDS[options.command], options, runner)
    return run_stoppably(command, runner) if options.command in _GIVE_A_VERDICT else command()


def _check(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.check import exit_code, run_check, write_report

    selector = _selector(options)
    chosen = replace(_gate_options(options), paths=options.paths, exhaustive=options.exhaustive)
    for_people = options.format == "text" and options.output is None
    stream = sys.stdout if for_people else sys.stderr
    result = run_check(selector, chosen, runner, stream if options.verbose else None)
    return exit_code(result, lambda: write_report(result, options.format, options.output))


def _review(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    return load("review")(_review_request(options), runner)


def _fix(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    return load("fix")(_review_request(options), runner, diff=options.diff)


def _ci(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    return load("ci")(runner)


def _serve(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    return load("serve")(options.host, options.port, runner, works=options.works)


def _worker(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    return load("worker")(runner)


def _token(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    wanted = options.repositories, options.name, options.expires
    return load("token")(*wanted, controls=options.control)


def _install_monaco(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    return load("install-monaco")(runner)


def _create_app(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import load

    return load("create-app")(options.organization, options.port)


def _generate(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.extension import GenerateRequest, load

    given = {one.name: getattr(options, one.name) for one in fields(GenerateRequest)}
    return load("generate")(GenerateRequest(**given), runner)


def _review_request(options: argparse.Namespace) -> "ReviewRequest":
    from diffproof.cli.extension import ReviewRequest

    gate = replace(_gate_options(options), paths=options.paths, exhaustive=options.exhaustive)
    return ReviewRequest(
        _selector(options),
        replace(gate, only=[name for name in gate.only if name in CHECK_NAMES] or ["syntax"]),
        options.only is None or "test" in options.only,
        options.sandbox,
        options.sandbox_checks,
        options.format,
        options.output,
        options.trace,
        options.verbose,
        options.fixes,
        options.model,
        options.api_base,
        options.report,
    )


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


def _lsp(options: argparse.Namespace, runner: Runner) -> int:
    from diffproof.cli.lsp import run_lsp

    return run_lsp(options.python, options.config)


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
    from diffproof.git.selector import Selector

    if options.head and not (options.base or options.all):
        raise DiffproofError("--head needs something to be compared with", "Add --base REF.")
    return Selector(options.staged, options.base, options.head, options.all)


_COMMANDS = {
    "check": _check,
    "ci": _ci,
    "create-app": _create_app,
    "daemon": _daemon,
    "doctor": _doctor,
    "explain": _explain,
    "fix": _fix,
    "generate": _generate,
    "hook": _hook,
    "infer": _infer,
    "init": _init,
    "install-monaco": _install_monaco,
    "lsp": _lsp,
    "review": _review,
    "serve": _serve,
    "token": _token,
    "worker": _worker,
}
