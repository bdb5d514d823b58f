import string
import sys

import pytest

from diffproof.cli.arguments import FORMATS
from diffproof.semantic.module import Module
from diffproof.source.secrets import secrets_in
from tests.made_up_keys import GITHUB, PASSWORD, PEM, PEM_LINES, noise


def verdicts(source):
    return [secret.certain for secret in secrets_in(Module("a.py", source))]


@pytest.mark.parametrize(
    "source",
    [
        'token = "is not"',
        'password = ""',
        'PASSWORD = "password"',
        'password = "password1"',
        'api_key = "your-api-key-here"',
        'secret = "changeme123"',
        'token = "${API_TOKEN}"',
        'token = "<access-token>"',
        'password = "%(password)s"',
        'api_key = "X-Api-Key"',
        'token = "oauth2_access_token"',
        'secret = "myapp.settings.SECRET_KEY"',
        'private_key = "/etc/ssl/private/server.pem"',
        'password = "Passwords must have 8 characters."',
        'password = "pbkdf2_sha256$600000$c2FsdA$aGFzaA1=="',
        'token = "UnexpectedTokenInExpression"',
        f'password_field = "{PASSWORD}"',
        f'cache_key = "{PASSWORD}"',
        'password = os.environ["DB_PASSWORD"]',
        'url = "postgres://user:password@localhost/db"',
        'url = "postgres://app:{password}@db/app"',
        'url = "https://host:8080/a@b"',
        'key = "AKIA' + 'IOSFODNN7EXAMPLE"',
        f'key = "ghp_{"x" * 36}"',
        f'name = "task-{noise(40)}"',
        'name = "xapp-1-status-applet"',
        'name = "glagent-configuration-for-the-cluster"',
        f'connect("app", "{PASSWORD}")',
        f'API_KEYS = ["{PASSWORD}"]',
        'header = "-----BEGIN RSA PRIVATE KEY-----"',
    ],
)
def test_not_a_secret(source):
    assert verdicts(source) == []


@pytest.mark.parametrize(
    "source",
    [
        f'db_password = "{PASSWORD}"',
        'password: str = "hunter2"',
        f'self.apiKey = b"{noise(24)}"',
        f'connect(host, password="{PASSWORD}")',
        f'def login(user, *, secret="{PASSWORD}"): ...',
        f'headers = {{"Authorization": "Bearer {noise(30)}"}}',
        f'config["SECRET_KEY"] = "{PASSWORD}"',
        f'user, password = "ada", "{PASSWORD}"',
        f'x = os.getenv("DB_PASSWORD", "{PASSWORD}")',
        f'token = os.environ.get("T") or "{PASSWORD}"',
        f'url = "postgres://app:{PASSWORD}@db.internal/app"',
        f'url = f"redis://:{PASSWORD}@{{host}}"',
        f'url = "https://api.internal/v1?api_key={noise(20)}"',
    ],
)
def test_plausible_secret(source):
    assert verdicts(source) == [False]


@pytest.mark.parametrize(
    "source",
    [
        f'anything = "{GITHUB}"',
        f'token = "{GITHUB}"',
        f"# was {GITHUB}",
        f'token = ("{GITHUB[:20]}" "{GITHUB[20:]}")',
        f'call("AKIA{noise(16, string.ascii_uppercase)}")',
        f'x = "sk-proj-{noise(60)}"',
        f'x = "sk_live_{noise(24)}"',
        *(f'x = "gl{kind}-{noise(25)}"' for kind in ("pat", "oas", "rtr", "agent", "soat")),
        f'x = "xapp-1-A0{noise(9, string.ascii_uppercase)}-{noise(13, string.digits)}-{noise(64)}"',
        f'x = "xoxe.xoxp-1-{noise(164)}"',
        f'x = "xoxe-1-{noise(146)}"',
        f'x = "https://hooks.slack.com/triggers/T{noise(9)}/{noise(13)}/{noise(32)}"',
        f'x = "whsec_{noise(32)}"',
        f'x = "ya29.{noise(120)}"',
        f'x = "api_org_{noise(34)}"',
        f'x = "ABSK{"QmVkcm9ja0FQSUtleS"}{noise(100)}"',
        f'x = """{PEM}"""',
        f"x = {PEM!r}",
        f'def (: "{GITHUB}"',
    ],
)
def test_known_key_format(source):
    assert verdicts(source) == [True]


@pytest.mark.parametrize("format", FORMATS)
def test_no_output_holds_a_secret_whichever_rule_reports_the_line(repo, format):
    repo.commit({"ruff.toml": 'line-length = 40\nlint.select = ["E", "F"]'})
    repo.write(
        {
            "keys.py": f'from typing import Final\nTOKEN: Final = "{GITHUB}"\nPEM = """{PEM}"""\n'
            f'password: int = (\n    "{PASSWORD}"\n)\nprint(undefined, "{PASSWORD}")\n',
            "broken.py": f'connect(password = "{PASSWORD[::-1]}" 1 2\n',
            "quiet.py": f'api_key = "{noise(70)}"  # diffproof: ignore[SEC002]\n',
            "user.py": "from quiet import api_key\nfrom typing import Literal\n"
            f'secret = "{noise(71)}"\nchr(secret)\n',
        }
    )
    run = repo.run("check", "--format", format)
    assert run.code == 1
    for secret in (GITHUB[4:], PASSWORD, PASSWORD[::-1], *PEM_LINES, noise(70), noise(71)):
        assert secret[:8] not in run.out + run.err


def test_a_secret_that_the_checker_quotes_from_another_file_is_masked(repo, each_checker):
    value = "hunter2-" + "x!y" * 20
    pieces = f'"{value[:5]}" "{value[5:]}"'
    repo.commit({"keys.py": f"from typing import Final\nAPI_KEY: Final = {pieces}\n"})
    repo.write({"a.py": "from keys import API_KEY\nchr(API_KEY)\n"})
    [finding] = repo.check(only="type").findings
    assert "****" in finding["message"]
    assert value[:4] not in finding["message"]


@pytest.mark.parametrize(
    "line",
    [
        'nope("host=db password={}")',
        'API_KEYS = ["{}", nope]',
        'nope(auth=("admin", "{}"), header="Bearer " + "{}")',
        "x = nope  # password: {}",
        'password = """\n{}""" + nope',
    ],
)
def test_an_excerpt_hides_even_what_the_rule_does_not_report(repo, line):
    repo.write({"a.py": line.replace("{}", noise(16))})
    out = repo.run("check", "--only=lint").out
    assert "nope" in out
    assert noise(16)[:6] not in out


def test_an_old_secret_stays_silent_but_its_replacement_is_new(repo):
    repo.commit({"a.py": f'token = "{GITHUB}"\n'})
    repo.write({"a.py": "", "b.py": f"def f():\n    return dict(t='{GITHUB}')\n"})
    assert repo.check(only="architecture").findings == []
    fingerprints = set()
    for length in (37, 38):
        repo.write({"a.py": f'token = "ghp_{noise(length)}"\n'})
        [finding] = repo.check(only="architecture").findings
        fingerprints.add(finding["fingerprint"])
    assert len(fingerprints) == 1


def test_an_old_password_stays_old_when_the_rest_of_its_url_changes(repo):
    repo.commit({"a.py": f'url = "postgres://app:{PASSWORD}@old/app"\n'})
    repo.replace("a.py", "@old", "@new")
    run = repo.check(only="architecture")
    assert (run.findings, run.json["existing"]) == ([], 1)


def test_a_known_key_is_reported_once_and_as_what_it_is(repo):
    repo.write({"ruff.toml": 'lint.select = ["S105"]', "a.py": f'token = "{GITHUB}"\n'})
    assert repo.check(only="lint,architecture").codes == ["SEC002"]


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="ruff knows no syntax that is newer")
def test_keys_are_found_in_a_file_that_only_a_newer_python_parses(repo):
    repo.write({"a.py": f'rows = [*row for row in table]\nx = "{GITHUB}"\n'})
    run = repo.check(only="syntax,architecture")
    assert run.codes == ["SEC002"]
    assert "Our own rules skipped a.py" in run.notes[0]


def test_an_error_message_holds_no_secret(repo):
    repo.write({".importlinter": f"password = '{PASSWORD}'\n", "a.py": ""})
    run = repo.check(only="architecture")
    assert run.code == 2
    assert PASSWORD not in run.out + run.err
