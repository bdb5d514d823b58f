"""The list of what a change did to each definition."""

import textwrap

import pytest

from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.differences import by_name
from diffproof.semantic.changes.kinds import Moved, Renamed
from diffproof.semantic.module import Module
from tests.gate.test_scope import job_of

SHOP = '''
"""A shop."""
import os
from decimal import Decimal as Money, getcontext
from tax import *

RATE: int = 2
low, *high = 1, 2, 3
os.environ["A"] = "1"
if os.name == "nt":
    def home(): return "C:"
else:
    def home(): return "/"
for region in ("eu", "us"):
    pass
print(size := 3)
match RATE:
    case [first]: pass


def start():
    global started
    started = True


class Cart(dict, metaclass=type):
    owner: str
    count: int = 0

    def __init__(self):
        self.items = []

    @property
    def total(self, tax=1):
        """The sum."""
        def rounded(x): return x
        return rounded(self.count * tax)
'''


def changes_between(old, new):
    sides = (Defined.file(Module("shop.py", textwrap.dedent(text))) for text in (old, new))
    return [f"{type(c).__name__} {(c.old or c.new).qualified_name}" for c in by_name(*sides)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("self.count * tax", "(self.count  # Gross.\n  * tax)", []),
        ('"eu", "us"', "'eu', 'us',", []),
        ("Decimal as Money, getcontext", "(Decimal as Money,\n getcontext)", []),
        ("A shop.", "The shop.", ["DocstringChanged "]),
        ("The sum.", "All.", ["DocstringChanged Cart.total"]),
        ("from decimal", "from money", ["BodyChanged Money", "BodyChanged getcontext"]),
        (", getcontext", "", ["Removed getcontext"]),
        ("import os", "import os.path", ["BodyChanged os"]),
        ("from tax", "from duty", ["BodyChanged <code>"]),
        ("RATE: int = 2", "RATE: int = 2.0", ["BodyChanged RATE"]),
        ("RATE: int = 2", "RATE = 2", ["SignatureChanged RATE"]),
        ("RATE: int = 2", "from rates import RATE", ["SignatureChanged RATE", "BodyChanged RATE"]),
        ("1, 2, 3", "True, 2, 3", ["BodyChanged low", "BodyChanged high"]),
        ('["A"]', '["B"]', ["BodyChanged <code>"]),
        ('"nt"', '"posix"', ["BodyChanged <code>", "SignatureChanged home"]),
        ('"C:"', '"D:"', ["BodyChanged home"]),
        ('"us"', '"uk"', ["BodyChanged <code>", "BodyChanged region"]),
        (":= 3", ":= 4", ["BodyChanged <code>", "BodyChanged size"]),
        ("[first]", "[]", ["BodyChanged <code>", "Removed first"]),
        ("started = True", "started = 1", ["BodyChanged start", "BodyChanged started"]),
        ("(dict,", "(list,", ["BasesChanged Cart"]),
        ("=type", "=Meta", ["BasesChanged Cart"]),
        ("class Cart", "@final\nclass Cart", ["SignatureChanged Cart"]),
        (
            "owner: str\n    count: int = 0",
            "count: int = 0\n    owner: str",
            ["BodyChanged Cart.<code>"],
        ),
        ("items = []", "items = ()", ["BodyChanged Cart.__init__", "BodyChanged Cart.items"]),
        ("tax=1", "tax=2", ["SignatureChanged Cart.total"]),
        ("tax=1", "*, tax=1", ["SignatureChanged Cart.total"]),
        ("@property", "@cache", ["SignatureChanged Cart.total"]),
        ("def total", "async def total", ["SignatureChanged Cart.total"]),
        ("return x", "return -x", ["BodyChanged Cart.total", "BodyChanged Cart.total.rounded"]),
        ("    owner", "    def f(self): ...\n    owner", ["Added Cart.f"]),
    ],
)
def test_each_edit_is_listed_under_the_definition_that_it_alters(old, new, expected):
    assert SHOP.count(old) == 1
    assert changes_between(SHOP, SHOP.replace(old, new)) == expected


def test_a_statement_that_leaves_its_block_is_a_change():
    inside = "if ready:\n    prepare()\n    run()\n"
    assert changes_between(inside, inside.replace("    run", "run")) == ["BodyChanged <code>"]


def test_files_that_came_went_or_do_not_parse_are_listed_with_what_they_define(repo):
    repo.commit({"gone.py": "class A:\n    x = 1\n", "broken.py": "y = 1\n", "same.py": "z = 1\n"})
    repo.write({"gone.py": None, "broken.py": "y = (\n", "new.py": "def f(): ...\nf()\n"})
    repo.git("add", ".")
    with job_of(repo) as job:
        assert [str(change) for change in job.changes[0].by_name()] == [
            "broken.py cannot be parsed",
            "y was removed",
            "gone.py was deleted",
            "A was removed",
            "A.x was removed",
            "new.py was added",
            "the code of new.py was added",
            "f() was added",
        ]


REPORT = """
def report(orders, out):
    paid = [order for order in orders if order.is_paid]
    out.write(f"{len(paid)} paid")
    out.write(format(sum(order.total for order in paid), ".2f"))
    out.flush()
"""
DEPOSIT = "def deposit(account, amount):\n    account.touch()\n    account.balance += amount\n"
CLIENT = "class Client:\n    def close(self):\n        self.pool.close(self.timeout, 1)\n"
LICENCE = "".join(f"# Line {number} of the licence.\n" for number in range(20))


def successions(repo, base, change):
    repo.commit(base)
    repo.write(change)
    repo.git("add", ".")
    with job_of(repo) as job:
        return {str(c): c.is_exact for c in job.changes[0] if isinstance(c, Renamed | Moved)}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (REPORT, REPORT.replace("report", "summary"), {"report() was renamed to summary()": True}),
        (
            REPORT,
            REPORT.replace("report", "summary").replace(".2f", ".3f"),
            {"report() was renamed to summary()": False},
        ),
        (
            CLIENT,
            CLIENT.replace("def close", "def end"),
            {"Client.close() was renamed to Client.end()": False},
        ),
        ("limit = 3", "LIMIT = 3", {"limit was renamed to LIMIT": True}),
        ("A = 3\nprint(A)", "B = 3\nprint(B)", {"A was renamed to B": False}),
        ("A = 'shop.example.org'", "B = 'shop.example.org'", {"A was renamed to B": False}),
        (
            "class Gone(KeyError): ...",
            "class GoneError(KeyError): ...",
            {"Gone was renamed to GoneError": False},
        ),
        (
            CLIENT,
            CLIENT.replace("Client", "Base") + "class Client(Base): ...",
            {"Client.close() was moved to Base": False},
        ),
        ("cache = threading.Lock()", "queue = threading.Lock()", {}),
        ("MIN_SIZE = 3", "MAX_SIZE = 3", {}),
        ("MINUTES = 5\nwait(MINUTES)", "SECONDS = 300\nwait(SECONDS)", {}),
        ("class Gone(KeyError): ...", "class Taken(KeyError): ...", {}),
        ("def start(): ...", "def stop(): ...", {}),
        (DEPOSIT, DEPOSIT.replace("deposit", "withdraw").replace("+=", "-="), {}),
        (REPORT, REPORT.replace("report", "daily") + REPORT.replace("report", "weekly"), {}),
        (REPORT, REPORT.replace("report", "summary") + "(", {}),
    ],
)
def test_a_rename_is_exact_or_likely_or_not_claimed(repo, old, new, expected):
    assert successions(repo, {"shop.py": old}, {"shop.py": new}) == expected


def test_modules_and_their_definitions_are_followed_across_files(repo):
    base = {
        "shop/__init__.py": "",
        "shop/bank.py": DEPOSIT,
        "tools.py": REPORT + CLIENT,
        "archive.py": f"{LICENCE}def run(orders):\n    orders.save()\n",
    }
    change = dict.fromkeys(base) | {
        "store/__init__.py": "",
        "store/bank.py": DEPOSIT,
        "tools.py": "from net import Client\n",
        "net.py": CLIENT,
        "output.py": REPORT.replace("report", "_write"),
        "purge.py": f"{LICENCE}def run(orders):\n    orders.clear()\n",
    }
    assert successions(repo, base, change) == {
        "shop/__init__.py was renamed to store/__init__.py": False,
        "shop/bank.py was moved to store/bank.py": True,
        "Client was moved to net.py": True,
        "report() was renamed to _write() in output.py": False,
    }


def test_what_is_inside_a_renamed_class_is_compared_with_what_it_was(repo):
    old = "class Books:" + textwrap.indent(REPORT, "    ")
    repo.commit({"shop.py": old})
    repo.write({"shop.py": old.replace("Books", "Ledger").replace("out)", "out, width)")})
    with job_of(repo) as job:
        assert list(map(str, job.changes[0])) == [
            "Books was renamed to Ledger",
            "Books.report() gained the parameter width",
        ]
