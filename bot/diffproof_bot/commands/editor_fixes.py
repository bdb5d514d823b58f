"""The fixes that `diffproof lsp` offers. It runs no code of the project, and asks no model."""

import time
import uuid
from collections.abc import Sequence

from diffproof.editor.actions import Offer
from diffproof.editor.analyst import Sitting
from diffproof.finding import CheckReport, Finding
from diffproof.gate.options import Options
from diffproof_bot.evidence.context import Choices, Context
from diffproof_bot.fix.candidate import edited
from diffproof_bot.fix.search import Search
from diffproof_bot.fix.verifier.verifier import Verifier
from diffproof_bot.model import Fix, TestReport
from diffproof_bot.operator import Operator
from diffproof_bot.trace.store import MemoryStore
from diffproof_bot.trace.tracer import Tracer

_SEARCHING_SECONDS = 20


def verified_fixes(sitting: Sitting, findings: Sequence[Finding]) -> list[Offer]:
    assert sitting.result
    # With no base, only the open files were checked, and the verifier has to see them all.
    gate = Options(sitting.checked if sitting.change.bases else (), python=sitting.saved.python)
    context = Context(
        sitting.change,
        sitting.job,
        Choices(gate, review_checks=(), runs_code=False),
        Operator.model_construct(),
        Tracer(uuid.uuid4().hex, MemoryStore()),
        warm=sitting.warm,
    )
    verifier = Verifier(context, sitting.result, TestReport(CheckReport("test", "skipped")))
    search = Search(verifier, findings, time.monotonic() + _SEARCHING_SECONDS)
    search.without_a_model()
    return [_offer(sitting, fix, findings) for fix in search.fixes]


def _offer(sitting: Sitting, fix: Fix, findings: Sequence[Finding]) -> Offer:
    lines = sitting.job.head.snapshot.lines
    return Offer(
        f"{fix.title} (verified by the static checks)",
        tuple(one for one in findings if one.fingerprint in fix.findings),
        {edit.path: edited(edit.path, lines(edit.path), fix.edits) for edit in fix.edits},
    )
