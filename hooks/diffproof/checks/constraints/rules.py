"""The rules of the constraint check, as `diffproof explain` shows them."""

from diffproof.checks.rule import Documented

_DOCUMENTATION = {
    "CON001": """A value reaches an operation that cannot take it.

The finding stands where the operation fails, and lists the value's steps from where it was made.
A new caller that brings such a value is reported, whatever older ones do.

```python
def label(number):
    return "#" + number  # CON001: `+` cannot take a str and an int

def first_label():
    return label(1)
```
""",
    "CON002": """Declared bounds contradict each other.

No value satisfies them, so the model can never be built.

```python
class Order(BaseModel):
    units: int = Field(ge=50, le=70, multiple_of=24)  # CON002
```
""",
    "CON003": """A default breaks its own bounds.

pydantic does not validate defaults, so the model holds a value that it would refuse to load.

```python
class Query(BaseModel):
    per_page: int = Field(default=100, lt=100)  # CON003
```
""",
    "CON004": """A call can break a declared bound.

The arguments' bounds and the tests on the way allow a value that the field or parameter forbids.

```python
def reserve(stock: Stock, request: Request) -> Stock:
    # CON004: request.quantity=1, stock.on_hand=0 gives on_hand=-1, below ge=0
    return Stock(on_hand=stock.on_hand - request.quantity)
```
""",
    "CON005": """A call can break the callee's `assert` or raising guard.

Constants or declared bounds must bring it about. An argument that is merely passed on is the
caller's business, and is not reported.

```python
def sampler(rate):
    if not 0 <= rate <= 1:
        raise ValueError(rate)

def configure():
    return sampler(25)  # CON005
```
""",
    "CON006": """Division by zero.

Constants, declared bounds or the edge of a test on the way allow a divisor, or a step of `range`,
to be zero. A bare `a / b` is not reported.

```python
class Campaign(BaseModel):
    views: int = Field(ge=0)

def rate(campaign: Campaign, clicks: int) -> float:
    return clicks / campaign.views  # CON006: campaign.views=0 gives a divisor of 0
```
""",
    "CON007": """An index can be out of range.

As with CON006, constants, declared bounds or the edge of a test must allow it. A bare `rows[0]` is
not reported.

```python
def at(rows: list[str], position: int) -> str:
    if position > len(rows):
        return ""
    return rows[position]  # CON007: len(rows)=1, position=1 gives index 1 at length 1
```
""",
    "CON008": """A branch can never be taken.

A warning. Only the function's own arithmetic and declared bounds count, never what one caller
passes. A branch that raises, asserts or returns None is taken to be there for safety.

```python
def tier(grams: int) -> str:
    if grams > 500:
        return "parcel"
    elif grams > 20_000:  # CON008
        return "freight"
    return "letter"
```
""",
}
RULES = {code: Documented(code, text) for code, text in _DOCUMENTATION.items()}
