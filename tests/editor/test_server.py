"""`diffproof lsp` as a process, on real git, ruff, ty and pyright."""

import contextlib
import random

import psutil
import pytest

from diffproof.editor.text import edits_to, lines_of
from tests.editor.client import applied, serving
from tests.support import NODE, make_venv

CART = "def total(prices: list[int]) -> int:\n    return sum(prices)\n\n\nprint(old)\n"
API = 'from cart import total\n\nprint("🙂", total([1]))\n'
SHOP = {"cart.py": CART, "api.py": API}
WIDER = CART.replace("list[int])", "list[int], currency: str)")
NO_TYPES = {"diffproof.toml": "type_checking.enabled = false\n"}
ALL_KINDS = """\
import os


def size(text):
    return len(text)


def run(code: str):
    return eval(code), size(None)
"""


@pytest.fixture
def editor():
    with serving() as client:
        yield client


def servers(editor):
    """The type checkers' processes, with each one's tool."""
    family = psutil.Process(editor.child.pid).children(recursive=True)
    found = {}
    for process in family:
        with contextlib.suppress(psutil.Error):
            command = " ".join(process.cmdline())
            if "langserver" in command or command.endswith("ty server"):
                found[process] = "pyright" if "langserver" in command else "ty"
    return found


def renamed(editor, place, name):
    """The edits by URI, from either of the protocol's two forms."""
    answer = editor.ask("textDocument/rename", **place, newName=name)
    listed = answer.get("documentChanges", ())
    assert all(change["textDocument"]["version"] is None for change in listed)
    return answer.get("changes") or {c["textDocument"]["uri"]: c["edits"] for c in listed}


def actions(editor, path, line):
    here = editor.at(path, line, 0)
    span = dict.fromkeys(("start", "end"), here.pop("position"))
    found = editor.ask("textDocument/codeAction", **here, range=span, context={"diagnostics": []})
    return {one["title"]: one["edit"]["changes"] for one in found}


def test_unsaved_edits_show_only_what_they_break_wherever_it_is(repo, editor, each_checker):
    code = {"ty": "missing-argument", "pyright": "reportCallIssue"}[each_checker]
    repo.commit(SHOP)
    before = repo.state()
    editor.initialize(repo.root)
    editor.open("cart.py", CART)
    assert editor.settled() == {}

    editor.type("cart.py", WIDER)
    [(path, [broken])] = editor.settled().items()
    assert (path, broken["code"], broken["severity"]) == ("api.py", code, 1)
    assert broken["range"]["start"] == {"line": 2, "character": 12}
    [cause] = broken["relatedInformation"]
    assert cause["location"]["uri"] == editor.uri("cart.py")
    assert "gained the parameter currency" in cause["message"]

    editor.type("cart.py", CART.replace("prices)\n", "prices\n"))
    assert editor.codes() == {"cart.py": ["invalid-syntax"]}
    editor.type("cart.py", CART)
    editor.open("new.py", ALL_KINDS + "print(1 + '')\n")
    found = {one["data"]["check"]: one for one in editor.settled()["new.py"]}
    assert set(found) == {"type", "lint", "architecture", "constraint"}
    assert found["constraint"]["relatedInformation"][0]["message"].startswith("1. ")
    editor.notify("textDocument/didClose", textDocument={"uri": editor.uri("new.py")})
    assert (editor.settled(), repo.state()) == ({}, before)

    for server in servers(editor):
        server.kill()
    editor.type("cart.py", WIDER.replace("currency", "unit"))
    assert editor.codes() == {"api.py": [code]}
    repo.commit({"cart.py": WIDER.replace("currency", "unit")})
    editor.wait_for(lambda: not editor.diagnostics[editor.uri("api.py")])

    family = list(servers(editor))
    editor.write({"id": "last", "method": "shutdown"})
    assert editor.answer("last")["result"] is None
    editor.write({"method": "exit"})
    assert (editor.child.wait(30), psutil.wait_procs(family, 30)[1]) == (0, [])


def test_an_open_caller_hears_first_and_no_mark_flickers(repo, editor):
    repo.commit({**SHOP, "admin.py": API})
    editor.initialize(repo.root)
    editor.open("cart.py", CART)
    editor.open("api.py", API)

    def published_after(text):
        editor.settled()
        editor.heard.clear()
        editor.type("cart.py", text)
        editor.settled()
        said = (one["params"] for one in editor.heard if "publish" in one.get("method", ""))
        return [(one["uri"].rpartition("/")[2], len(one["diagnostics"])) for one in said]

    assert published_after(WIDER) == [("api.py", 1), ("admin.py", 1)]
    assert published_after(WIDER + "# More.\n") == []
    assert published_after(CART) == [("api.py", 0), ("admin.py", 0)]


def test_a_few_closed_callers_do_not_wait_for_all_the_others(repo, editor, each_checker):
    callers = [*(f"use_{number}.py" for number in range(6)), "test_cart.py"]
    repo.commit({"cart.py": CART, **dict.fromkeys(callers, API)})
    editor.initialize(repo.root)
    editor.open("cart.py", CART)
    for text in (WIDER, CART):
        editor.settled()
        editor.heard.clear()
        editor.type("cart.py", text)
        assert len(editor.settled()) == (len(callers) if text == WIDER else 0)
        said = (one["params"] for one in editor.heard if "publish" in one.get("method", ""))
        assert [one["uri"] for one in said] == list(map(editor.uri, callers))


def test_the_checkers_features_pass_through_also_after_it_dies(repo, editor, each_checker):
    uses = "def double(value):\n    return value * 2\n\n\nprint(double(2.5))\n"
    repo.commit({"src/cart.py": CART, "src/api.py": API, "src/uses.py": uses, **NO_TYPES})
    editor.initialize(repo.root)
    editor.open("src/api.py", f"{API}'🙂'.up")
    call = editor.at("src/api.py", 2, 13)
    items = editor.ask("textDocument/completion", **editor.at("src/api.py", 3, 7))["items"]
    [upper] = (one for one in items if one["label"] == "upper")
    assert editor.ask("completionItem/resolve", **upper).keys() & {"documentation", "detail"}
    assert "def total(prices" in editor.ask("textDocument/hover", **call)["contents"]["value"]
    [defined] = editor.ask("textDocument/definition", **call)
    assert defined["uri"] == editor.uri("src/cart.py")
    symbols = editor.ask("workspace/symbol", query="doub")
    assert [one["name"] for one in symbols] == ["double"]
    assert list(servers(editor).values()) == [each_checker]

    for server in servers(editor):
        server.kill()
    editor.open("src/cart.py", CART)
    declared = editor.at("src/cart.py", 0, 5)
    used = editor.ask("textDocument/references", **declared, context={"includeDeclaration": False})
    assert {one["uri"] for one in used} == {editor.uri("src/api.py")}
    edits = renamed(editor, call, "amount")
    assert applied(API, edits[editor.uri("src/api.py")]) == API.replace("total", "amount")
    outline = editor.ask("textDocument/documentSymbol", textDocument=declared["textDocument"])
    assert "total" in [one["name"] for one in outline]

    editor.open("src/uses.py", uses)
    editor.settled()
    for line, character, inferred in ((1, 12, "value: float"), (0, 5, "double() -> float")):
        hover = editor.ask("textDocument/hover", **editor.at("src/uses.py", line, character))
        assert inferred in hover["contents"]["value"].partition("Inferred by diffproof")[2]

    for server in servers(editor):
        server.suspend()
    number = editor.begin("textDocument/definition", **call)
    editor.notify("$/cancelRequest", id=number)
    assert editor.answer(number)["error"]["code"] == -32800


def test_without_node_the_default_serves_and_pyright_names_its_remedy(repo, without_node, editor):
    repo.commit(SHOP | {"pyproject.toml": "[tool.ty]\nrules = 3\n", **NO_TYPES})
    editor.initialize(repo.root)
    editor.open("api.py", API)
    call = editor.at("api.py", 2, 13)
    assert editor.ask("textDocument/definition", **call)

    repo.write({"diffproof.toml": "type_checking.tool = 'pyright'\n"})
    editor.open("cart.py", WIDER)
    assert "diffproof[pyright]" in editor.settled()["cart.py"][0]["message"]
    assert "diffproof[pyright]" in editor.error("textDocument/definition", **call)["message"]
    (without_node / "node").symlink_to(NODE)
    editor.type("cart.py", WIDER + "\n")
    assert editor.codes() == {"api.py": ["reportCallIssue"]}
    assert editor.ask("textDocument/definition", **call)


def test_fixes_ignoring_and_formatting_keep_a_buffers_line_ends(repo, editor):
    repo.commit(SHOP | {"ruff.toml": "format.quote-style = 'single'\nlint.select = ['F']\n"})
    editor.initialize(repo.root)
    text = 'print("🙂",json.dumps(1))\r\nx = f"""{nothing}\r\n"""'
    editor.open("new.py", text)
    editor.open("cart.py", CART.replace("def total", "def amount"))
    assert editor.codes()["new.py"] == ["F821", "F821"]

    offered = actions(editor, "new.py", 0)
    fix, ignoring = (applied(text, one[editor.uri("new.py")]) for one in offered.values())
    assert list(offered) == [
        "Add `import json` (verified by the static checks)",
        "Ignore F821 on line 1",
    ]
    assert (fix.startswith("import json\r\n"), fix.endswith(text)) == (True, True)
    assert actions(editor, "new.py", 1) == {}  # Its comment would land in the string.
    editor.type("new.py", ignoring)
    assert [one["range"]["start"]["line"] for one in editor.settled()["new.py"]] == [1]

    editor.open("api.py", API)
    editor.settled()
    renaming, _ = actions(editor, "api.py", 0).values()
    assert applied(API, renaming[editor.uri("api.py")]) == API.replace("total", "amount")

    asked = {"textDocument": {"uri": editor.uri("new.py")}}
    asked["options"] = {"tabSize": 4, "insertSpaces": True}
    editor.type("new.py", 'print( "🙂" )\r\nx=1')
    edits = editor.ask("textDocument/formatting", **asked)
    assert applied('print( "🙂" )\r\nx=1', edits) == "print('🙂')\r\nx = 1\r\n"
    editor.type("new.py", "def (")
    assert "ruff cannot format" in editor.error("textDocument/formatting", **asked)["message"]


def test_a_rename_fits_closed_files_as_they_are_now(repo, editor, each_checker):
    repo.commit(SHOP | NO_TYPES | {"marked.py": f"\ufeff{API}"})
    editor.initialize(repo.root, features=["references", "rename"])
    editor.open("cart.py", CART)
    declared = editor.at("cart.py", 0, 5)
    assert editor.ask("textDocument/references", **declared, context={"includeDeclaration": True})
    repo.write({"api.py": f"# From another branch.\n{API}"})
    edits = renamed(editor, declared, "amount")
    for path, text in (("marked.py", API), ("api.py", f"# From another branch.\n{API}")):
        assert applied(text, edits[editor.uri(path)]) == text.replace("total", "amount")


def test_what_is_not_checked_says_so_and_changes_outside_are_noticed(repo, editor, tmp_path):
    site = make_venv(repo.root / ".venv")
    repo.commit(SHOP | {".gitignore": ".venv\n"})
    other = repo.at("../other")
    other.write(NO_TYPES)
    other.git("init")
    editor.initialize(repo.root)
    lone, foreign = (tmp_path / "lone.py").as_uri(), (other.root / "a.py").as_uri()
    for path, text in (SHOP | dict.fromkeys((lone, foreign), "print(lost)\n")).items():
        editor.open(path, text)
    editor.type("cart.py", f"{CART}def half(:")
    found = {path: set(codes) for path, codes in editor.codes().items()}
    assert found["api.py"] == found[lone] == {"not-checked"}
    assert found[foreign] == {"F821"}

    def wait_for(*codes):
        uri = editor.uri("api.py")
        editor.wait_for(lambda: {one["code"] for one in editor.diagnostics[uri]} == {*codes})

    editor.type("cart.py", CART)
    editor.type("api.py", f"import vendor\n{API}print(vendor.nothing)\n")
    editor.settled()
    wait_for()
    (site / "vendor.py").write_text("")
    wait_for("missing-attribute")
    repo.git("mv", "cart.py", "basket.py")
    wait_for("missing-attribute", "import-not-found")


def test_each_folder_has_its_own_base_and_settings(repo, editor, tmp_path):
    crash = "def size(text):\n    return len(text)\ndef run():\n    size(None)\n"
    old = {"a.py": f"print(old)\n{crash}", "closed.py": "print(old)\n"}
    every, plain, link = repo.at("../every"), repo.at("../plain"), tmp_path / "link"
    repo.commit(old | {"diffproof.toml": "type_checking.enabled = false\nlsp.base = 'main'\n"})
    repo.git("checkout", "-b", "topic")
    repo.commit({"b/b.py": "print(committed)\n"})
    link.symlink_to(repo.root)
    every.write(old | {"diffproof.toml": "type_checking.enabled = false\nlsp.show = 'all'\n"})
    every.git("init")
    every.commit()
    plain.write(old | NO_TYPES)
    editor.initialize(link / "b", every.root, features=["diagnostics", "formatting"])
    assert [name for name in editor.offered if "Provider" in name] == ["documentFormattingProvider"]
    folder = {"uri": plain.root.as_uri(), "name": "plain"}
    editor.notify("workspace/didChangeWorkspaceFolders", event={"added": [folder], "removed": []})
    editor.root = tmp_path.as_uri()
    for name in ("link", "every", "plain"):
        editor.open(f"{name}/a.py", old["a.py"])
    both = ["F821", "CON001"]
    assert editor.codes() == {"link/b/b.py": ["F821"], "every/a.py": both, "plain/a.py": both}
    assert editor.ask("textDocument/hover", **editor.at("link/a.py", 0, 1)) is None
    assert servers(editor) == {}

    editor.notify("workspace/didChangeWorkspaceFolders", event={"added": [], "removed": [folder]})
    every.write({"diffproof.toml": "lsp.show = 'everything'\n"})
    editor.notify("textDocument/didSave", textDocument={"uri": editor.uri("every/a.py")})
    assert editor.codes() == {"link/b/b.py": ["F821"], "every/a.py": ["not-checked"]}
    every.write(NO_TYPES)
    editor.wait_for(lambda: not editor.diagnostics[editor.uri("every/a.py")])


def test_bad_input_gets_an_error_and_the_server_lives_on(repo, editor):
    latin = "# coding: latin-1\nprint('é', old)\n"
    repo.commit(NO_TYPES | {"a.py": latin.encode("latin-1"), ".gitignore": "made.py\n"})
    repo.write({"made.py": ""})
    assert editor.error("textDocument/hover")["code"] == -32002
    assert "lsp" in editor.error("initialize", initializationOptions={"shw": 1})["message"]
    editor.initialize()
    editor.root = repo.root.as_uri()
    for body, code in (
        (b"{", -32700),
        (b"\xff", -32700),
        (b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b'{"jsonrpc": "2.0", "id": {}, "method": "shutdown"}', -32600),
        (b" " * (65 << 20), -32600),
    ):
        editor.send(body)
        assert editor.answer(None)["error"]["code"] == code
    assert editor.error("textDocument/hover", position="here")["code"] == -32602
    assert editor.error("textDocument/hover", **editor.at("a.py", -1, 0))["code"] == -32602
    assert editor.error("workspace/executeCommand", command="rm")["code"] == -32602
    assert editor.error("textDocument/telepathy")["code"] == -32601
    editor.notify("textDocument/didChange", textDocument=7)
    editor.open("untitled:1", "print(nothing)")

    editor.open("a.py", f"\ufeff{latin}print('é', new)\n")
    editor.open("made.py", "print(ignored)\n")
    editor.open("huge.py", "x = 1\n" * 2_000_000)
    editor.open("half.py", "print('\ud83d'")
    found = editor.settled()
    assert editor.codes() == {
        "a.py": ["F821"],
        "made.py": ["not-checked"],
        "huge.py": ["not-checked"],
        "half.py": ["invalid-syntax"],
    }
    assert found["a.py"][0]["range"]["start"] == {"line": 2, "character": 11}


def test_edits_give_the_wanted_text():
    chance = random.Random(0)

    def some_lines():
        return [chance.choice(["", "a", "🙂b", "c"]) for _ in range(chance.randint(1, 6))]

    for _ in range(500):
        newline, wanted = chance.choice(["\n", "\r\n"]), some_lines()
        text = newline.join([*some_lines(), *some_lines()])
        assert applied(text, edits_to(text, wanted)) == newline.join(wanted)
        assert edits_to(text, lines_of(text)) == []
