"""Signatures, as `parameters -> result`, with `;` between overloads and `*` before a repeated one.

A parameter's type is what the call survives, not what is documented: anything else must raise.
Arguments that are left out or passed by keyword are not checked. `!` marks a call that can raise
for some values of the right type, with the exception where inputs are likely to cause it.
Tests hold every line against the interpreter.
"""

ALIASES = {
    "Buffer": "bytes | bytearray | memoryview",
    "Index": "Has[__index__]",
    "Real": "Has[__float__] | Has[__index__]",
    "PathLike": "str | bytes | Has[__fspath__]",
    "Number": "int | float",
    "Regex": "str | Pattern",
}


def _text_methods(text: str, part: str) -> dict[str, str]:
    found = f"{part} | Index" if text == "bytes" else part
    methods = {
        "upper lower title capitalize swapcase": f"-> {text}",
        "strip lstrip rstrip": f"{part} | None -> {text}",
        "removeprefix removesuffix": f"{part} -> {text}",
        "replace": f"{part}, {part}, Index -> {text}",
        "zfill ljust rjust center expandtabs": f"Index -> {text}",
        "split rsplit": f"{part} | None, Index -> list[{text}]",
        "splitlines": f"-> list[{text}]",
        "partition rpartition": f"{part} -> tuple[{text}, {text}, {text}]",
        "startswith endswith": f"{part} | tuple -> bool",
        "find rfind count": f"{found} -> int",
        "index rindex": f"!ValueError {found} -> int",
        "isdigit isalpha isalnum isspace isupper islower istitle isascii": "-> bool",
    }
    return {_prefixed(text, names): signature for names, signature in methods.items()}


def _prefixed(prefix: str, names: str) -> str:
    return " ".join(f"{prefix}.{name}" for name in names.split())


METHODS = {
    **_text_methods("str", "str"),
    **_text_methods("bytes", "Buffer"),
    "str.casefold": "-> str",
    "str.isdecimal str.isnumeric str.isidentifier str.isprintable": "-> bool",
    "str.format": "! -> str",
    "str.encode": "! str, str -> bytes",
    "bytes.decode bytearray.decode": "!UnicodeDecodeError str, str -> str",
    "bytes.hex": "-> str",
    "bytearray.append": "! Index -> None",
    "int.bit_length int.bit_count": "-> int",
    "int.to_bytes": "! Index -> bytes",
    "float.is_integer": "-> bool",
    "Decimal.quantize": "! Decimal | int -> Decimal",
    "date.isoformat date.ctime": "-> str",
    "date.strftime": "str -> str",
    "date.weekday date.isoweekday date.toordinal": "-> int",
    "datetime.date": "-> date",
    "datetime.timestamp timedelta.total_seconds": "-> float",
    "datetime.replace datetime.astimezone": "! -> datetime",
    "StringIO.write TextIOWrapper.write": "! str -> int",
    "StringIO.getvalue StringIO.read StringIO.readline": "-> str",
    "TextIOWrapper.read TextIOWrapper.readline": "! -> str",
    "TextIOWrapper.readlines": "! -> list[str]",
    "BytesIO.write BufferedRandom.write": "! Buffer -> int",
    "BytesIO.getvalue BytesIO.read BytesIO.readline": "-> bytes",
    "BufferedRandom.read BufferedRandom.readline": "! -> bytes",
    "BufferedRandom.readlines": "! -> list[bytes]",
    "Path.read_text": "!FileNotFoundError -> str",
    "Path.read_bytes": "!FileNotFoundError -> bytes",
    "Path.write_text": "! str -> int",
    "Path.write_bytes": "! Buffer -> int",
    "Path.exists Path.is_file Path.is_dir Path.is_absolute": "-> bool",
    "Path.resolve Path.absolute Path.expanduser": "-> Path",
    "Path.with_suffix Path.with_name": "! -> Path",
    "Path.joinpath": "*PathLike -> Path",
    "Path.as_posix": "-> str",
    "Pattern.match Pattern.search Pattern.fullmatch": "str | Buffer -> Match | None",
    "Pattern.findall Pattern.split": "str | Buffer -> list",
    "Match.start Match.end": "-> int",
    "Match.groups": "-> tuple",
    "Match.group": "! -> any",
    "Match.span": "-> tuple[int, int]",
    _prefixed("Logger", "debug info warning error exception critical"): "-> None",
}

ATTRIBUTES = {
    "date.year date.month date.day datetime.hour datetime.minute datetime.second": "int",
    "timedelta.days timedelta.seconds": "int",
    "Path.name Path.stem Path.suffix": "str",
    "Path.parent": "Path",
}

FUNCTIONS = {
    "builtins.repr builtins.ascii builtins.format": "-> str",
    "builtins.print": "-> None",
    "builtins.id builtins.hash": "-> int",
    "builtins.ord": "! str | Buffer -> int",
    "builtins.chr builtins.hex builtins.oct builtins.bin": "! Index -> str",
    "builtins.bytes": "! -> bytes",
    "builtins.bytearray": "! -> bytearray",
    "builtins.int": "!ValueError str | Buffer | Has[__int__] | Index | Has[__trunc__] -> int",
    "builtins.float": "!ValueError str | Buffer | Real -> float",
    "builtins.round": "Has[__round__] -> any",
    "builtins.abs": "Has[__abs__] -> any",
    "builtins.open": "!FileNotFoundError PathLike | Index -> any",
    _prefixed("math", "sqrt log log2 log10 exp"): "! Real -> float",
    _prefixed("math", "sin cos tan fabs radians degrees"): "Real -> float",
    "math.pow math.hypot math.atan2": "! Real, Real -> float",
    "math.floor math.ceil": "Real | Has[__floor__] | Has[__ceil__] -> int",
    "math.isnan math.isinf math.isfinite": "Real -> bool",
    "math.isclose": "Real, Real -> bool",
    "math.gcd": "*Index -> int",
    "json.dumps": "! -> str",
    "json.loads": "!json.JSONDecodeError str | bytes | bytearray -> any",
    _prefixed("hashlib", "md5 sha1 sha224 sha256 sha384 sha512 blake2b"): "Buffer -> any",
    "hmac.new": "! bytes | bytearray, Buffer | None -> any",
    "zlib.crc32 zlib.adler32 binascii.crc32": "Buffer -> int",
    "zlib.compress gzip.compress binascii.hexlify": "Buffer -> bytes",
    "zlib.decompress": "! Buffer -> bytes",
    _prefixed("base64", "b64encode urlsafe_b64encode b32encode b16encode"): "Buffer -> bytes",
    "base64.b64decode base64.urlsafe_b64decode": "! str | Buffer -> bytes",
    "struct.pack": "! str | bytes -> bytes",
    "struct.unpack": "! str | bytes, Buffer -> tuple",
    _prefixed("os.path", "abspath basename dirname normpath realpath expanduser"): (
        "str -> str; bytes -> bytes; Has[__fspath__] -> any"
    ),
    "os.path.join": "str, *str -> str; PathLike, *PathLike -> any",
    "os.path.splitext os.path.split": "str -> tuple[str, str]; PathLike -> tuple",
    "os.path.exists os.path.isfile os.path.isdir": "PathLike | Buffer | Index -> bool",
    "os.path.getsize": "! PathLike | Buffer | Index -> int",
    "os.getcwd secrets.token_hex secrets.token_urlsafe": "-> str",
    "os.urandom": "! Index -> bytes",
    "os.getpid time.time_ns random.randint random.randrange": "-> int",
    "pathlib.Path": "*str | Has[__fspath__] -> Path",
    "re.compile": "! Regex | bytes -> Pattern",
    "re.match re.search re.fullmatch": (
        "str, str -> Match | None; bytes, Buffer -> Match | None; "
        "Pattern, str | Buffer -> Match | None"
    ),
    "re.findall re.split": "str, str -> list; bytes, Buffer -> list; Pattern, str | Buffer -> list",
    "re.sub": "Regex, any, str -> str; bytes | Pattern, any, Buffer -> bytes",
    "time.time time.monotonic time.perf_counter random.random random.uniform": "-> float",
    "time.sleep": "! Real -> None",
    "time.strftime": "str -> str",
    "datetime.datetime": "! Index, Index, Index -> datetime",
    "datetime.date": "! Index, Index, Index -> date",
    "datetime.timedelta": "*Number -> timedelta",
    "datetime.datetime.now datetime.datetime.utcnow datetime.datetime.today": "-> datetime",
    "datetime.datetime.fromisoformat": "!ValueError str -> datetime",
    "datetime.datetime.strptime": "!ValueError str, str -> datetime",
    "datetime.datetime.fromtimestamp": "! Real -> datetime",
    "datetime.date.today": "-> date",
    "datetime.date.fromisoformat": "!ValueError str -> date",
    "decimal.Decimal": "!decimal.InvalidOperation str | Number | Decimal | tuple | list -> Decimal",
    "io.StringIO": "str | None -> StringIO",
    "io.BytesIO": "Buffer | None -> BytesIO",
    "logging.getLogger": "-> Logger",
    _prefixed("logging", "debug info warning error exception critical"): "-> None",
    "warnings.warn": "-> None",
    "html.escape": "str -> str",
    "urllib.parse.urlencode urllib.parse.quote urllib.parse.quote_plus": "! -> str",
    "random.choice": "! list[T] -> T; tuple[T] -> T; any -> any",
    "random.sample": "! list[T] -> list[T]; any -> list",
}

_NUMBERS = "int, int -> int; Number, Number -> float; Number | complex, Number | complex -> complex"
_DECIMALS = "Decimal, Decimal | int -> Decimal; int, Decimal -> Decimal"
_SETS = "set, set | frozenset -> set; frozenset, set | frozenset -> frozenset"
_BITS = f"bool, bool -> bool; int, int -> int; {_SETS}"
_COUNTERS = "Counter, Counter -> Counter"
_SEQUENCES = ("str", "bytes", "bytearray", "list", "tuple", "deque")

OPERATORS = {
    "+": f"{_NUMBERS}; {_DECIMALS}; {_COUNTERS}; str, str -> str; bytes, Buffer -> bytes; "
    "bytearray, Buffer -> bytearray; list[T], list[U] -> list[T | U]; deque, deque -> deque; "
    "tuple, tuple -> tuple; datetime, timedelta -> datetime; timedelta, datetime -> datetime; "
    "date, timedelta -> date; timedelta, date -> date; timedelta, timedelta -> timedelta",
    "-": f"{_NUMBERS}; {_DECIMALS}; {_SETS}; {_COUNTERS}; datetime, timedelta -> datetime; "
    "date, date -> timedelta; date, timedelta -> date; timedelta, timedelta -> timedelta",
    "*": f"{_NUMBERS}; {_DECIMALS}; timedelta, Number -> timedelta; Number, timedelta -> timedelta"
    + "".join(f"; {one}, int -> {one}; int, {one} -> {one}" for one in _SEQUENCES),
    "/": "Number, Number -> float; Number | complex, Number | complex -> complex; "
    f"{_DECIMALS}; timedelta, timedelta -> float; timedelta, Number -> timedelta; "
    "Path, str | Path -> Path; str, Path -> Path",
    "//": f"int, int -> int; Number, Number -> float; {_DECIMALS}; "
    "timedelta, timedelta -> int; timedelta, int -> timedelta",
    "%": f"int, int -> int; Number, Number -> float; {_DECIMALS}; str, any -> str; "
    "bytes, any -> bytes; bytearray, any -> bytearray; timedelta, timedelta -> timedelta",
    "**": f"Number | complex, Number | complex -> any; {_DECIMALS}",
    "<< >>": "int, int -> int",
    "^": f"{_BITS}; {_COUNTERS}",  # Counters since Python 3.15.
    "&": f"{_BITS}; {_COUNTERS}",
    "|": f"{_BITS}; dict, dict -> any",
    "<": "Number | Decimal, Number | Decimal -> bool; str, str -> bool; Path, Path -> bool; "
    "bytes, bytes | bytearray -> bool; bytearray, Buffer -> bool; memoryview, bytearray -> bool; "
    "set | frozenset, set | frozenset -> bool; Counter, Counter -> bool"
    + "".join(f"; {one}, {one} -> bool" for one in ("list", "tuple", "deque", "date", "timedelta")),
}
