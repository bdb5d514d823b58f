"""What is reported, what is not, and how it is explained."""

import pytest

from tests.checks.constraints.programs import alarms, analyse

STOCK = """
from pydantic import BaseModel, Field
class Stock(BaseModel):
    on_hand: int = Field(ge=0)
class Request(BaseModel):
    quantity: int = Field(gt=0, le=100)
def reserve(stock: Stock, request: Request):
    if stock.on_hand == 0:
        return None
    return Stock(on_hand=stock.on_hand - request.quantity)
"""


def codes(source):
    return [alarm.code for alarm in alarms(source)]


def test_sqlmodel_validates_all_but_tables():
    [alarm] = alarms("""
        from sqlmodel import Field, SQLModel
        class Draft(SQLModel):
            stars: int = Field(default=0, le=3)
            note: str | None = None
        class Row(Draft, table=True):
            id: int = Field(primary_key=True, gt=0)
        def allowed(changes):
            draft = Draft(stars=3)
            draft.sqlmodel_update(changes)
            return Row(stars=4).id, Row.stars.desc(), Draft.metadata, draft.note.upper()
        def refused():
            return Draft(stars=4)
    """)
    assert alarm.node.lineno > 11


@pytest.mark.parametrize(
    ("wrong", "right", "outcome"),
    [
        ("sizes=[n]", "sizes=[n + 1]", "n=0 gives sizes[i]=0, not above gt=0"),
        ("sizes=[1, 2, 3]", "sizes=[1, 2]", "len(sizes)=3, above max_length=2"),
        ("units=n", "units=n * 5", "n=1 gives units=1, against multiple_of=5"),
    ],
)
def test_elements_lengths_and_multiples_are_held_against_their_bounds(wrong, right, outcome):
    [alarm] = alarms(f"""
        from typing import Annotated
        from pydantic import BaseModel, Field, PositiveInt
        class Order(BaseModel):
            sizes: list[PositiveInt] = Field(default_factory=list, max_length=2)
            units: int = Field(default=5, multiple_of=5)
        def place(n: Annotated[int, Field(ge=0, le=4)]):
            return Order({right}), Order({wrong})
    """)
    assert alarm.message.endswith(outcome)


@pytest.mark.parametrize(("subject", "pattern"), [("(1, %s)", "[_, x]"), ("{1: %s}", "{1: x}")])
def test_a_pattern_binds_the_part_that_it_matches(subject, pattern):
    source = f"match {subject}:\n    case {pattern}:\n        x.upper()"
    assert codes(source % "None") == ["CON001"]
    assert codes(source % "'a'") == []


def test_a_type_finding_lists_the_steps_of_its_value():
    [alarm] = alarms("""
        def find(rows, key):
            for row in rows:
                if row == key:
                    return row
        def title(row):
            return row.title()
        def show(rows, key):
            return title(find(rows, key))
    """)
    assert alarm.node.lineno == 7
    assert [(step.line, step.message) for step in alarm.steps] == [
        (2, "`find()` ends without a `return`, and so gives None"),
        (9, "it is passed to `title()` as `row`"),
        (7, "AttributeError is raised"),
    ]


def test_a_counterexample_is_data_that_reproduces_the_failure():
    [alarm] = alarms(STOCK)
    assert alarm.message.endswith(
        "request.quantity=2, stock.on_hand=1 gives on_hand=-1, below ge=0"
    )
    example, names = alarm.counterexample, {}
    inputs = dict(example.inputs)
    exec(STOCK, names)  # diffproof: ignore[SEC001]
    stock = names["Stock"](on_hand=inputs["stock.on_hand"])
    with pytest.raises(ValueError, match="greater than or equal to 0"):
        names[example.function](stock, names["Request"](quantity=inputs["request.quantity"]))


def test_recursion_is_taken_past_the_unrolled_calls_by_its_fixpoint():
    source = """
        def spell(n):
            return "zero" if n == 0 else spell(n - 1)
        def main():
            return spell(9) + {}
    """
    assert codes(source.format("1")) == ["CON001"]
    assert codes(source.format("'!'")) == []


def test_a_generic_result_is_instantiated_where_the_body_is_not_there():
    source = """
        from typing import TypeVar
        T = TypeVar("T")
        def first(items: list[T]) -> T: ...
        def shout(word):
            return word.upper()
        def main(numbers: list[int], words: list[str]):
            return shout(first({}))
    """
    assert (codes(source.format("numbers")), codes(source.format("words"))) == (["CON001"], [])


def test_an_entry_gets_the_same_answer_alone_as_after_all_the_others():
    files = {"app.py": STOCK + "def rush(stock: Stock):\n    reserve(stock, Request(quantity=0))\n"}
    together, _ = analyse(files)
    for number, entry in enumerate(together.entries("app.py")):
        alone, _ = analyse(files)
        found = alone.alarms("app.py", alone.entries("app.py")[number])
        assert [a.message for a in found] == [a.message for a in together.alarms("app.py", entry)]


def test_the_walk_goes_on_after_a_statement_whose_conditions_multiply():
    names = [f"a{n}" for n in range(40)]
    asked = "".join(f"    if {name}:\n        pass\n" for name in names)
    pairs = " or ".join(f"({a} and {b})" for a, b in zip(names, names[20:], strict=False))
    source = f"def f({', '.join(names)}):\n{asked}    x = {pairs}\n    len(1)\n"
    analysis, _ = analyse(source)
    entry = analysis.entries("app.py")[-1]
    assert [alarm.code for alarm in analysis.alarms("app.py", entry)] == ["CON001"]
    assert analysis.walked("app.py", entry).cut_short


FLAGGED = {
    "an off-by-one on unbounded inputs": """
        def at(rows: list[str], position: int):
            if position < 0 or position > len(rows):
                return ""
            return rows[position]
    """,
    "an argument that a constructor was not given": """
        class Worker:
            def __init__(self, seen=None):
                self.seen = seen
            def is_stale(self, now):
                return self.seen + 60 < now
        def enrol(workers):
            workers.append(Worker())
    """,
    "a forgotten await": """
        async def load():
            return [1]
        def count(rows):
            return len(rows)
        async def main():
            return count(load())
    """,
    "a failure under a condition that we cannot know": """
        import vendor
        def label(number):
            return "#" + number
        def main():
            if vendor.is_ready():
                return label(1)
    """,
}
SILENT = {
    "bare division and indexing": """
        def mean(values: list[float], count: int):
            return values[0] + sum(values) / count / len(values)
    """,
    "an index that is tested from above only": """
        def cell(grid: list[int], row: int):
            return None if row >= len(grid) else grid[row]
    """,
    "two conditions that unknown code may tie together": """
        import vendor
        def main():
            client = None
            if vendor.is_configured():
                client = "client"
            if vendor.is_enabled():
                return client.upper()
    """,
    "two questions about one input": """
        def main(text: str):
            digits = None
            if text.isalnum():
                digits = text
            if text.isdigit():
                return digits.upper()
    """,
    "a call that may never return": """
        from vendor import abort
        def find(rows):
            return rows[0] if rows else None
        def main(rows):
            row = find(rows)
            if row is None:
                abort(404)
            return row.name
    """,
    "a handler up the call chain": STOCK + "def order(stock: Stock, request: Request):\n"
    "    try:\n        return reserve(stock, request)\n"
    "    except ValueError:\n        return None\n",
    "a guard in the only caller": STOCK + "def order(stock: Stock, request: Request):\n"
    "    if stock.on_hand >= request.quantity:\n        return reserve(stock, request)\n",
    "a context manager that may swallow": """
        import pytest
        def label(number):
            return "#" + number
        def main():
            with pytest.raises(TypeError):
                label(1)
    """,
    "a container that unknown code may fill": """
        import vendor
        def main():
            options = {"timeout": None}
            vendor.fill(options)
            return options["timeout"] + options["retries"]
    """,
    "a variable that an earlier turn sets": """
        import vendor
        def main():
            previous = None
            for row in vendor.rows():
                if vendor.continues(row):
                    previous.append(row)
                previous = [row]
    """,
    "a mixin's missing methods": """
        class Joined:
            def text(self):
                return ",".join(self) + self.suffix
    """,
    "code for another Python": """
        import sys
        PY2 = sys.version_info[0] == 2
        def decode(text):
            return text.decode()
        def main():
            if PY2:
                return decode("a")
    """,
    "a defensive branch": """
        def sign(n: int):
            if n > 0:
                return 1
            if n <= 0:
                return -1
            raise AssertionError
    """,
    "a branch that only one caller leaves out": """
        def tier(n):
            if n > 100:
                return "high"
            return "low"
        def main():
            return tier(1)
    """,
}


@pytest.mark.parametrize("name", FLAGGED)
def test_flagged(name):
    assert len(alarms(FLAGGED[name])) == 1


@pytest.mark.parametrize("name", SILENT)
def test_silent(name):
    assert [alarm.message for alarm in alarms(SILENT[name])] == []
