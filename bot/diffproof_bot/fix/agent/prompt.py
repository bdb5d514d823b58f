"""The prompts, which are files beside this one."""

import re
from importlib.resources import files
from string import Template


def prompt(name: str, /, **values: object) -> str:
    text = files("diffproof_bot.fix.agent").joinpath("prompts", f"{name}.md").read_text("utf-8")
    return Template(text).substitute(values)


def fenced(code: str) -> str:
    ticks = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
    return f"{ticks}python\n{code.rstrip()}\n{ticks}"
