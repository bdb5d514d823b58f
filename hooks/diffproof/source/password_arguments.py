"""Passwords that are passed by position, so that only the function's signature names them."""

import ast
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator

from diffproof import masking
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import last_name
from diffproof.source.secret_values import Hint, hint_of, is_worth_hiding, values_in

Parameter = tuple[str, int]
"""A function's or a class's name, and the position at which a call passes it a password."""

_OF_LIBRARIES = {
    0: "set_password check_password make_password SecretStr",
    1: "login authenticate basic_auth BasicAuth DigestAuth HTTPBasicAuth HTTPDigestAuth "
    "HTTPProxyAuth HttpNtlmAuth PlainCredentials simple_bind_s",
    2: "create_user create_superuser FTP FTP_TLS",
    3: "add_password",
}
_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_"
_BUILTIN_METHODS = {*dir(dict), *dir(list), *dir(set), *dir(str)}
_SIGNATURE = re.compile(r"def \w+\(((?:[^()]++|\([^()]*+\))*+)")
_ABOUT_ACCESS = re.compile(r"(?i)log_?[io]n|sign_?in|auth|connect|passw|secret|user|bind|cred|ftp")
_CALL_WITH_STRING = re.compile(r"""\((?=(?:[^()"']++|\([^()]*+\))*+(?<!=)["'])""")
_STRING_FIRST = re.compile(r"""(?:\s|#.{0,200})*+[bru]?["']""")


def password_parameters(module: Module) -> set[Parameter]:
    signatures = " ".join(_SIGNATURE.findall(module.text))
    names = (name for name, _ in masking.names_with_telling_words(signatures))
    if Hint.PASSWORD not in map(hint_of, names) or not (tree := module.or_a_copy().tree):
        return set()
    return _password_parameters(tree)


def _password_parameters(tree: ast.Module) -> set[Parameter]:
    return {
        (name, position)
        for name, arguments in _signatures(tree)
        for position, argument in enumerate(arguments)
        if hint_of(argument.arg) == Hint.PASSWORD
    }


class PasswordArguments:
    """Functions are matched by name, since the class of a method's receiver is seldom known."""

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        known = {(name, at) for at, names in _OF_LIBRARIES.items() for name in names.split()}
        self.parameters = sorted(known.union(parameters))
        self._positions: dict[str, list[int]] = defaultdict(list)
        for name, position in self.parameters:
            self._positions[name].append(position)

    def values_in(self, module: Module) -> set[str]:
        if not self._may_pass(module.text) or not (tree := module.or_a_copy().tree):
            return set()
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        own = {name for name, _ in _signatures(tree)}
        namesakes = own - {name for name, _ in _password_parameters(tree)}
        return {value for call in calls for value in self._passed(call, namesakes)}

    def _may_pass(self, text: str) -> bool:
        """Few files do, and need parsing."""
        for call in _CALL_WITH_STRING.finditer(text):
            before = text[max(0, call.start() - 80) : call.start()]
            lead = before.rstrip(_NAME_CHARACTERS)
            positions = self._positions_of(before[len(lead) :], is_method=lead.endswith("."))
            if any(position or _STRING_FIRST.match(text, call.end()) for position in positions):
                return True
        return False

    def _positions_of(self, name: str, *, is_method: bool) -> list[int]:
        return [] if is_method and name in _BUILTIN_METHODS else self._positions.get(name, [])

    def _passed(self, call: ast.Call, namesakes: set[str]) -> Iterator[str]:
        """`namesakes` are the module's own functions that take no password."""
        name = last_name(call.func)
        is_method = not isinstance(call.func, ast.Name)
        if name in namesakes and not is_method:
            return
        # A method such as `open` may be any class's, so its argument must look the part.
        is_sure = not is_method or _ABOUT_ACCESS.search(name)
        for position in self._positions_of(name, is_method=is_method):
            for text in map(literal_text, call.args[position : position + 1]):
                if is_sure or is_worth_hiding(text, Hint.NEARBY):
                    yield from values_in(text, Hint.PASSWORD)


def literal_text(node: ast.expr | None) -> str:
    """What a literal string or bytes holds, and "" for anything else."""
    value = node.value if isinstance(node, ast.Constant) else None
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value if isinstance(value, str) else ""


def _signatures(tree: ast.Module) -> Iterator[tuple[str, list[ast.arg]]]:
    for parent in ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                arguments = [*node.args.posonlyargs, *node.args.args]
                is_bound = bool(arguments) and arguments[0].arg in ("self", "cls")
                owner = (
                    parent if isinstance(parent, ast.ClassDef) and node.name == "__init__" else node
                )
                yield owner.name, arguments[is_bound:]
