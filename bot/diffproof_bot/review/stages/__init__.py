"""The stages of a review. Each file here holds one, as `STAGE`, and nothing else lists them."""

import importlib
import pkgutil

from diffproof_bot.review.stage import Stage

_FOUND: list[Stage] = [
    importlib.import_module(f"{__name__}.{module.name}").STAGE
    for module in pkgutil.iter_modules(__path__)
]


def followers(stage: Stage) -> list[Stage]:
    """The stages that take this one's results."""
    return [other for other in _FOUND if stage.name in other.inputs or other.name in stage.feeds]


def _steps_to_the_end(stage: Stage) -> int:
    return max((1 + _steps_to_the_end(other) for other in followers(stage)), default=0)


STAGES: dict[str, Stage] = {
    stage.name: stage for stage in sorted(_FOUND, key=lambda s: (-_steps_to_the_end(s), s.name))
}
"""In the order in which they run: the one with the longest way to the end comes first."""
