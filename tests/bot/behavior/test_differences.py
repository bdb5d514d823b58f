"""The behavior check, on changes whose tests stay green."""

from textwrap import dedent

import pytest

from tests.bot.rig.reviews import review

pytestmark = pytest.mark.usefixtures("bubblewrap")


def reviewed(repo, cases, *arguments, heading="", files=()):
    """Each case is a module's old text, one replacement in it, and the body of its test."""
    old, new, tests = {}, {}, "import asyncio, pytest\n"
    for name, (source, before, after, test) in cases.items():
        text = heading + dedent(source).lstrip()
        assert before in text
        old[f"{name}.py"], new[f"{name}.py"] = text, text.replace(before, after)
        body = "".join(f"    {line}\n" for line in dedent(test).strip().splitlines())
        tests += f"from {name} import *\n\ndef test_{name}(tmp_path):\n{body}\n" if test else ""
    repo.commit({**old, "test_all.py": tests, **dict(files)})
    repo.write(new)
    return review(repo, *arguments, only="test,behavior")


def said(run):
    return {
        finding["path"][:-3]: (finding["severity"], finding["message"].partition(";")[0])
        for finding in run.findings
    }


def statuses(run):
    return {each["name"]: each["status"] for each in run.json["behavior"]["functions"]}


VALUES = {
    "boundary": (
        "def postage(cents):\n    return 0 if cents >= 4250 else 499\n",
        ">=",
        ">",
        "assert (postage(100), postage(9000)) == (499, 0)",
    ),
    "empty": (
        "def longest(words: list[str]) -> str:\n    return max(words, key=len, default='')\n",
        ", default=''",
        "",
        "assert longest(['a', 'ccc']) == 'ccc'",
    ),
    "mutated": (
        "def median(values):\n    values = sorted(values)\n    return values[len(values) // 2]\n",
        "values = sorted(values)",
        "values.sort()",
        "assert median([3, 1, 2]) == 2",
    ),
    "zero": (
        """
        def keep(d: dict[str, int], k: str) -> int:
            if k not in d:
                d[k] = 7
            return d[k]
        """,
        "k not in d",
        "not d.get(k)",
        "assert keep({'a': 2}, 'a') == 2",
    ),
    "default": (
        "def rounded(x, digits=2):\n    return round(x, digits)\n",
        "digits=2",
        "digits=1",
        "assert rounded(1.2345, digits=3) == 1.234",
    ),
}
KINDS = {
    "generator": (
        "def upto(n):\n    yield from range(n)\n",
        "range(n)",
        "range(n or 1)",
        "assert list(upto(2)) == [0, 1]",
    ),
    "coroutine": (
        "async def half(n: int):\n    return n // 2\n",
        "n // 2",
        "int(n / 2)",
        "assert asyncio.run(half(5)) == 2",
    ),
    "owner": (
        """
        class Note:
            def __init__(self, owner):
                self.owner = owner

        def read(note, user):
            if note.owner != user:
                raise PermissionError(user)
            return "text"
        """,
        "note.owner != user",
        "not note.owner",
        "assert read(Note('ann'), 'ann') == 'text'",
    ),
    "state": (
        """
        class Tally:
            def __init__(self):
                self.count, self._log = 0, []

            def add(self, item):
                self.count += 1
                return item
        """,
        "+= 1",
        "+= 2",
        "assert Tally().add(1) == 1",
    ),
    "table": (
        "RATES = {'a': 1, 'b': 2}\n\ndef rate(code):\n    return RATES.get(code)\n",
        "'b': 2",
        "'b': 3",
        "assert rate('a') == 1",
    ),
}
REACH = {
    "untested": ("def sign(n: int) -> bool:\n    return n >= 0\n", ">=", ">", ""),
    "decorated": (
        """
        def positive(function):
            def checked(n):
                if n < 0:
                    raise ValueError(n)
                return function(n)
            return checked

        @positive
        def withdraw(n):
            return 10 - n
        """,
        "@positive\n",
        "",
        "assert withdraw(1) == 9",
    ),
    "reordered": (
        "def opened(read=True, write=False):\n    return read, write\n",
        "read=True, write=False",
        "write=False, read=True",
        "assert opened(read=False) == (False, False)",
    ),
    "writes": (
        "def save(path):\n    path.write_text('ab')\n    return 2\n",
        "return 2",
        "return 3",
        "assert save(tmp_path / 'a')",
    ),
    "loops": (
        """
        def digits(n: int) -> int:
            count = 0
            while n > 0:
                n, count = n // 10, count + 1
            return count
        """,
        "n > 0",
        "n != 0",
        "assert digits(12) == 2",
    ),
}


def test_a_variation_of_a_tested_value_shows_the_difference(repo):
    run = reviewed(repo, VALUES)
    assert said(run) == {
        "boundary": ("warning", "`postage(4250)` returned `0`, and now returns `499`"),
        "empty": (
            "error",
            "`longest([])` returned `''`, and now raises"
            " `ValueError: max() arg is an empty sequence`",
        ),
        "mutated": (
            "warning",
            "`median([3, 1, 2])` left `values` as `[3, 1, 2]`, and now leaves it as `[1, 2, 3]`",
        ),
        "zero": ("warning", "`keep({'a': 0}, 'a')` returned `0`, and now returns `7`"),
        "default": ("warning", "`rounded(1.2345)` returned `1.23`, and now returns `1.2`"),
    }
    assert (run.code, run.json["tests"]["failed"]) == (1, 0)
    by_path = {finding["path"]: finding for finding in run.findings}
    assert (by_path["zero.py"]["line"], by_path["zero.py"]["in_diff"]) == (2, True)
    assert all(finding["difference"]["test"] for finding in run.findings)
    assert by_path["boundary.py"]["difference"]["test"] == (
        "from boundary import postage\n\n\n"
        "def test_postage_behaves_as_before():\n    assert postage(4250) == 0\n"
    )


def test_yields_refusals_state_and_tables_are_compared(repo):
    run = reviewed(repo, KINDS)
    found = {name: text for name, (_, text) in said(run).items()}
    assert found["generator"] == "`upto(0)` yielded `[]`, and now yields `[0]`"
    assert found["coroutine"].startswith("`half(-")
    assert "raised `PermissionError" in found["owner"]
    assert found["state"].endswith("left `self.count` as `1`, and now leaves it as `2`")
    assert found["table"] == "`rate('b')` returned `2`, and now returns `3`"
    assert statuses(run)["rate"] == "differs"


def test_calls_that_are_hard_to_repeat_are_compared(repo):
    found = {name: text for name, (_, text) in said(reviewed(repo, REACH)).items()}
    assert found["untested"] == "`sign(0)` returned `True`, and now returns `False`"
    assert "raised `ValueError: -1`" in found["decorated"]
    assert found["reordered"].startswith("`opened(False)` returned `(False, False)`")
    assert found["writes"].endswith("returned `2`, and now returns `3`")
    assert found["loops"].endswith("returned `0`, and now does not end")


HARMLESS = {
    "contract": (
        "def shout(text: str) -> str:\n    return '%s!' % text\n",
        "'%s!' % text",
        "text + '!'",
        "assert shout('hi') == 'hi!'",
    ),
    "accident": (
        "def greet(name):\n    return 'hi %s' % name\n",
        "'hi %s' % name",
        "'hi ' + name",
        "assert greet('a') == 'hi a'",
    ),
    "mended": (
        "def mean(values):\n    return sum(values) / len(values)\n",
        "len(values)",
        "(len(values) or 1)",
        "assert mean([1, 3]) == 2",
    ),
    "noisy": (
        """
        import os, random, time

        def ticket(name):
            return [name, time.time(), os.urandom(1)[0] % 2, random.random(), object()]
        """,
        "[name, ",
        "[str(name) if isinstance(name, str) else name, ",
        "assert ticket('a')[0] == 'a'",
    ),
    "order": (
        "def unique(names):\n    return list(set(names))\n",
        "list(set(names))",
        "list(dict.fromkeys(names))",
        "assert len(unique(['a', 'b', 'a'])) == 2",
    ),
    "layout": (
        """
        class Box:
            def __init__(self, item):
                self._items = [item]

            def first(self):
                return self._items[0]
        """,
        "_items",
        "_held",
        "assert Box(1).first() == 1",
    ),
    "connected": (
        """
        import socket

        near, far = socket.socketpair()

        def double(n: int) -> int:
            return 2 * n
        """,
        "return 2 * n",
        "near.send(b'x')\n    return 2 * n",
        "assert double(2) == 4",
    ),
    "release": (
        "__version__ = '1.0'\n\ndef about():\n    return __version__\n",
        "1.0",
        "1.1",
        "assert about()",
    ),
    "unruly": (
        """
        import os, shutil, time

        def act(n: int, folder: str) -> int:
            if n == 0:
                os._exit(3)
            if n == -5:
                shutil.rmtree(folder)
            while n == 4:
                os.fork()
            while n == 6:
                print("x" * 10**6)
            if n == 1:
                time.sleep(100)
            return n + 0
        """,
        "n + 0",
        "n",
        "assert act(5, str(tmp_path)) == 5 and tmp_path.exists()",
    ),
}


def test_what_is_noise_layout_or_outside_the_contract_is_no_difference(repo):
    run = reviewed(repo, HARMLESS)
    assert (run.code, run.findings) == (0, [])
    same = {name for name, status in statuses(run).items() if status == "same"}
    assert same >= {"shout", "greet", "mean", "ticket", "Box.first", "act"}


HIDDEN = {
    "stamped": (
        """
        import time, uuid

        def order(count: int):
            return {"id": uuid.uuid4().hex, "at": time.time(), "free": count > 61}
        """,
        "> 61",
        ">= 61",
        "assert not order(2)['free']",
    ),
    "pair": (
        "import time\n\ndef last(prices):\n    return [prices[0], time.time()]\n",
        "prices[0]",
        "prices[-1]",
        "assert last([1])[0] == 1",
    ),
    "status": (
        """
        class Refusal(Exception):
            def __init__(self, status_code):
                self.status_code = status_code

        def parse(text):
            raise Refusal(400)
        """,
        "400",
        "404",
        "with pytest.raises(Refusal): parse('')",
    ),
    "lazy": (
        """
        class Lazy:
            def __init__(self):
                self._made = None

            @property
            def made(self):
                self._made = 1
                return 1

            def size(self):
                return 0
        """,
        "return 0",
        "return self._made or 0",
        "assert Lazy().size() == 0",
    ),
    "barred": (
        """
        def inner(key):
            if hash(key) != 12 ** 30:
                raise KeyError(key)
            return 1
        """,
        "return 1",
        "return 2",
        "with pytest.raises(KeyError): inner('a')",
    ),
}


def test_noise_hides_no_difference_and_an_unrun_change_is_not_called_the_same(repo):
    run = reviewed(repo, HIDDEN)
    found = {name: text for name, (_, text) in said(run).items()}
    assert found.keys() == {"stamped", "pair", "status"}
    assert found["stamped"] == "`order(61)` gave `False` as `result['free']`, and now gives `True`"
    assert "raised `Refusal` with the `status_code` `400`" in found["status"]
    assert (statuses(run)["Lazy.size"], statuses(run)["inner"]) == ("same", "not_compared")


def test_a_difference_that_a_test_asserts_is_only_listed_unless_it_is_a_refactoring(repo):
    test = "from loan import weeks\n\ndef test_weeks():\n    assert weeks(True) == {}\n"
    code = "def weeks(member: bool) -> int:\n    return {} if member else 2\n"
    repo.commit({"loan.py": code.format(4), "test_loan.py": test.format(4)})
    repo.write({"loan.py": code.format(6), "test_loan.py": test.format(6)})
    run = review(repo, only="behavior")
    assert (run.code, run.findings, statuses(run)) == (0, [], {"weeks": "intended"})
    run = review(repo, "--refactor", only="behavior")
    assert (run.code, [finding["code"] for finding in run.findings]) == (1, ["BEH003"])


def test_a_secret_is_not_shown_even_where_it_was_varied(repo):
    secret = "correct-horse-Battery-91"
    case = (
        "def check(password):\n    return password.lower()\n",
        "password.lower()",
        "password.lower() if password[:1] == 'c' else password[::-1]",
        f"password = '{secret}'\nassert check(password)",
    )
    run = reviewed(repo, {"login": case})
    assert said(run)["login"][1] == "`check(***)` returned `***`, and now returns `***`"
    assert not any(part in run.out.lower() for part in ("horse", "esroh"))


def test_a_crash_on_an_input_that_the_new_annotation_excludes_does_not_block(repo):
    test = "from lib import text\n\ndef test_text():\n    assert text({})\n"
    old = "def text(value: 'str | int', end: str) -> str:\n    return str(value) + end\n"
    new = "def text(value: str, end: str) -> str:\n    return value + end\n"
    repo.commit({"lib.py": old, "test_lib.py": test.format("1, '!'")})
    repo.write({"lib.py": new, "test_lib.py": test.format("'1', '!'")})
    run = review(repo, only="behavior")
    assert (run.code, run.codes) == (0, ["BEH002"])


def test_a_made_up_call_that_a_new_signature_refuses_is_left_to_the_static_checks(repo):
    source = "def total(prices: list[int]) -> int:\n    return sum(prices)\n"
    caller = "from cart import total\n\n\ndef one():\n    return total(prices=[1])\n"
    cases = {"cart": (source, "prices", "costs", ""), "shop": (caller, "prices", "costs", "")}
    assert reviewed(repo, cases).findings == []


MEETING = {
    "dates": (
        "def is_due(day, end):\n    return not day > end\n",
        "not day > end",
        "day < end",
        "assert is_due(date(2024, 1, 1), date(2024, 3, 5))",
    ),
    "merged": (
        "def merged(a, b):\n    return {**a, **b}\n",
        "**a, **b",
        "**b, **a",
        "assert merged({'a': 1}, {'b': 2}) == {'a': 1, 'b': 2}",
    ),
    "ties": (
        "def cents(x):\n    return x.quantize(Decimal('0.01'), 'ROUND_HALF_UP')\n",
        ", 'ROUND_HALF_UP'",
        "",
        "assert cents(Decimal('1.234')) == Decimal('1.23')",
    ),
}


def test_arguments_are_made_to_meet_and_numbers_to_tie(repo):
    heading = "from datetime import date\nfrom decimal import Decimal\n"
    assert said(reviewed(repo, MEETING, heading=heading)).keys() == MEETING.keys()
