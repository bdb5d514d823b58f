"""What `diffproof doctor` says about sandboxes."""

from diffproof.assist.doctor import Section, row
from diffproof.process import Runner
from diffproof_bot.operator import read_operator
from diffproof_bot.sandbox.choice import candidates, open_back_end
from diffproof_bot.sandbox.protocol import UnavailableError


def sandboxes(runner: Runner) -> Section:
    operator = read_operator()
    refusals: list[str] = []
    chosen = None
    for name in candidates(operator):
        try:
            sandbox = open_back_end(name, operator, runner)
        except UnavailableError as error:
            refusals.append(str(error))
            yield row(name, error.cause)
            continue
        chosen = chosen or name
        yield row(name, "works, and `review` uses it" if chosen == name else "works")
        yield from (row("", f"not enforced: {gap}") for gap in sandbox.gaps)
    return (
        [] if chosen else [f"`review` cannot run the tests without a sandbox. {' '.join(refusals)}"]
    )
