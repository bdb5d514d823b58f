import pytest

from diffproof.checks.integrity.risky import check
from diffproof.checks.integrity.risky.codes import MESSAGES

IMPORTS = "import httpx, marshal, os, pickle, requests, shlex, ssl, subprocess, time, yaml\n"
QUERY = "db.execute(f'SELECT * FROM book WHERE title = {value}')"
SWALLOWS = "try:\n        db.save()\n    except Exception:\n        pass"

RISKY = [
    ("ASYNC210", "requests.get(value)"),
    ("ASYNC212", "client = httpx.Client()\n    client.get(value)"),
    ("ASYNC221", "subprocess.run(['ls'])"),
    ("ASYNC222", "os.wait()"),
    ("ASYNC251", "time.sleep(1)"),
    ("S110", SWALLOWS),
    ("S112", "for _ in db:\n      try:\n        db.save()\n      except:\n        continue"),
    ("S301", "pickle.loads(value)"),
    ("S302", "marshal.loads(value)"),
    ("S323", "ssl._create_unverified_context()"),
    ("S501", "httpx.AsyncClient(verify=False)"),
    ("S506", "yaml.load(value, Loader=yaml.Loader)"),
    ("S602", "return lambda: subprocess.run('ls ' + value, shell=True)"),
    ("S605", "return lambda: os.system(f'ls {value}')"),
    ("S608", QUERY),
    ("S608", "sql = 'select name from book where id = %s' % value"),
    (
        "S608",
        "w = []\n    w.append(f'a = {value}')\n    f'SELECT a FROM b WHERE {\" AND \".join(w)}'",
    ),
    ("S608", f"{QUERY}  # nosec B101"),
]
HARMLESS = [
    f"{QUERY}  # noqa: S608",
    f"{QUERY}  # nosec",
    "db.execute(f'SELECT * FROM {TABLE} WHERE a = ?', [value])",
    "db.execute(f'SELECT * FROM {db.table_name} LIMIT {int(value)}')",
    "marks = ','.join('?' * len(value))\n    db.execute(f'SELECT a FROM b WHERE a IN ({marks})')",
    "db.execute('SELECT a FROM b WHERE a IN (%s)' % ','.join('?' for _ in value))",
    "order = 'ASC' if value else 'DESC'\n    db.execute(f'SELECT a FROM b ORDER BY a {order}')",
    "for name in ('a', 'b'):\n        db.execute(f'DELETE FROM {name}')",
    "print(f'Select a book from {value}')",
    "return lambda: subprocess.run('ls | wc', shell=True)",
    "return lambda: os.system(f'ls {shlex.quote(value)}')",
    "print(f'Cannot run SELECT version() from {value}')",
    "db.execute(f'SELECT * FROM ({db.inner_sql}) AS a')",
    "path = Path('a.py').resolve()\n    return lambda: subprocess.run(f'black {path}', shell=True)",
    "return lambda: subprocess.run(db.pager, shell=True)",
    "db.save(pickle.dumps(value))\n    pickle.loads(db.load())",
    SWALLOWS.replace("db.save", "return db.save") + "\n    return value",
    "yaml.load(value, Loader=OurLoader)",
    f"{SWALLOWS}  # The cache is optional.",
    SWALLOWS.replace("save", "close"),
    SWALLOWS.replace("Exception", "KeyError"),
]


def source(body):
    return f"{IMPORTS}async def f(db, value):\n    {body}\n"


def found(run):
    return [(f["path"], f["code"]) for f in run.findings if f["code"] in MESSAGES]


def test_each_rule_warns_and_its_harmless_twins_do_not(repo):
    repo.commit({"a.py": ""})
    repo.write({f"risky_{n:02}.py": source(body) for n, (_, body) in enumerate(RISKY)})
    repo.write({f"harmless_{n}.py": source(body) for n, body in enumerate(HARMLESS)})
    repo.write({"tests/test_a.py": source(QUERY), "a/migrations/0001.py": source(QUERY)})
    run = repo.check(only="integrity")
    assert found(run) == [(f"risky_{n:02}.py", code) for n, (code, _) in enumerate(RISKY)]
    assert {f["severity"] for f in run.findings if f["code"] in MESSAGES} == {"warning"}
    assert {code for code, _ in RISKY} == set(MESSAGES)


@pytest.mark.parametrize(
    ("before", "code"),
    [
        (source("time.sleep(1)").replace("async ", ""), "ASYNC251"),
        (source(SWALLOWS.replace("pass", "log()\n        pass")), "S110"),
    ],
)
def test_an_edit_nearby_can_make_a_kept_line_risky(repo, before, code):
    repo.commit({"a.py": before})
    repo.write({"a.py": before.replace("\ndef", "\nasync def").replace("log()\n        ", "")})
    assert found(repo.check(only="integrity")) == [("a.py", code)]


def test_old_code_is_silent_wherever_it_goes(repo, monkeypatch):
    repo.commit({"a.py": source(QUERY), "b.py": "X = 1\n"})
    assert found(repo.check("--all", only="integrity")) == []
    repo.write({"a.py": "Y = 1\n", "b.py": source(QUERY) + "X = 1\n"})
    assert found(repo.check(only="integrity")) == []
    repo.commit()
    repo.replace("b.py", "X = 1", "X = 2")
    monkeypatch.delattr(check, "Ruff")
    assert repo.check(only="integrity").statuses["integrity"] == "ran"


def test_the_project_has_the_last_word(repo):
    settings = {
        "ignored": 'lint.ignore = ["S6"]',
        "inherited": 'extend = "../ignored/ruff.toml"\nlint.select = ["F"]',
        "per_file": 'lint.per-file-ignores = {"a.py" = ["S608"]}',
        "excluded": 'exclude = ["a.py"]',
        "selected": 'lint.select = ["S608"]',
        "unselected": 'lint.select = ["F"]',
        "too_new": 'required-version = ">=99"',
    }
    repo.commit({f"{name}/ruff.toml": text for name, text in settings.items()})
    repo.write({f"{name}/a.py": source(QUERY) for name in settings})
    run = repo.check(only="lint,integrity")
    checks = [(f["path"], f["check"]) for f in run.findings if f["code"] == "S608"]
    assert checks == [
        ("selected/a.py", "lint"),
        ("too_new/a.py", "integrity"),
        ("unselected/a.py", "integrity"),
    ]


def test_what_ruff_reports_by_default_is_said_once(repo):
    repo.commit({"ruff.toml": "line-length = 99\n"})
    repo.write({"a.py": source("time.sleep(1)")})
    assert found(repo.check(only="lint,integrity")) == [("a.py", "ASYNC251")]
