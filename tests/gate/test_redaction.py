"""A repository's secrets are known by value, and so are hidden wherever they turn up."""

import json
from urllib.parse import quote, quote_plus

import pytest

from diffproof.assist.survey import survey
from diffproof.gate.options import Options
from diffproof.gate.redaction import Redactor
from diffproof.known_secrets import KnownSecrets
from diffproof.masking import mask
from diffproof.process import Runner
from diffproof.source.data_files import secret_values
from diffproof.source.module import Module
from diffproof.source.secrets import hidden_values
from tests.made_up_keys import PASSWORD, noise

WORDS = "correct-horse-battery-staple"


def values_of(path, text):
    return hidden_values(Module(path, text)) if path.endswith(".py") else secret_values(path, text)


def masked(value, text):
    return mask(text, KnownSecrets([value]).spans(text))


@pytest.mark.parametrize("value", [PASSWORD, WORDS, "swordfish", "Tiger_Lily_77"])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'DB_PASSWORD = "@"'),
        ("a.py", 'PASSWORD: str = (\n    "" "@"\n)'),
        ("a.py", 'x = os.getenv("SMTP_PASS", "@")'),
        ("a.py", 'PASSWORDS = {\n    "ada": "@",\n}'),
        ("a.py", 'if request.password == "@": ...'),
        ("a.py", 'connect("host=db password=@ port=1")'),
        ("a.py", 'def (:\napi_key = "@"'),
        ("a.json", '{"db": {"password": "@"}}'),
        ("a.json", '// A comment\n{"clientSecret": "@", "x": 1}'),
        ("a.yaml", "db:\n  password: !plain @  # A comment"),
        ("a.yaml", "x: &shared @\n---\npassword:\n  *shared"),
        ("a.yaml", "env:\n- name: DB_PASSWORD\n  value: >\n    @\n"),
        ("a.yaml", "environment:\n- DB_PASSWORD=@\n"),
        ("a.yaml", "x: ${DB_PASSWORD:-@}"),
        ("a.yaml", "{{ if x }}: [\npassword: @\n"),
        ("a.toml", "[db]\npassword = '''@'''"),
        ("a.ini", "[db]\npassword = @ ; A comment"),
        (".env.local", "export API_TOKEN='@'"),
        ("a.properties", "spring.datasource.password=@"),
        ("a.xml", "<token>x</token><password>@</password>"),
        ("a.csv", "user,password\nada,@\n"),
        ("Dockerfile", "ENV DB_PASSWORD @\n"),
        (".netrc", "machine host login ada password @\n"),
        ("secrets/db_password.txt", "@\n"),
    ],
)
def test_a_value_under_a_telling_name_is_known(path, text, value):
    assert value in values_of(path, text.replace("@", value))


def test_so_is_a_password_in_a_url_and_what_looks_generated_under_a_vaguer_name():
    assert "a@b c" in values_of(".env", f"DATABASE=postgres://app:{quote('a@b c')}@db/app")
    assert values_of("a.py", f'STRIPE_KEY = "{noise(20)}"\nSORT_KEY = "price"') == {noise(20)}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'password = "password"\ntoken = "name"\nnext_token = "semicolon"'),
        ("a.py", 'PASSWORD = "change_password"\nsecret = "DB_PASSWORD"\napi_key = "X-Api-Key"'),
        ("a.py", 'LABELS = {"password": "Passwort", "bad_password": "That is not right."}'),
        ("a.json", '{"password": "Mot de passe", "new_password": "Новый пароль"}'),
        ("locales/cy.json", '{"password": "Cyfrinair"}'),
        ("package-lock.json", f'{{"auth-token": "sha512-{noise(40)}"}}'),
        ("package.json", '{"jsonwebtoken": "^9.0.2"}'),
        ("api.yaml", "password:\n  type: string\n  description: Chosen when signing up"),
        ("ci.yaml", "password: ${{ secrets.PYPI }}\nid-token: write\nsecret: /run/secrets/db"),
        (".env.example", "DB_PASSWORD=changethis\nAPI_KEY=<yours>\nSECRET=\nNEXT=value"),
    ],
)
def test_labels_names_and_references_are_not(path, text):
    assert values_of(path, text) == set()


@pytest.mark.parametrize(
    "spell",
    [
        *(str.upper, str.lower, repr, ascii, json.dumps, quote, quote_plus),
        lambda value: repr(value.encode()),
        lambda value: repr(json.dumps(value)),
        lambda value: quote(value.upper()),
    ],
)
def test_a_copy_is_hidden_in_any_case_and_under_any_escape(spell):
    assert set(masked("""Straße "1" it's\\é""", spell("""Straße "1" it's\\é"""))) <= set("*b'\"")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "assert 'correct-hor...ery-staple@db' == ''",
            "assert '***********...**********@db' == ''",
        ),
        ("['cor...aple', 1]", "['***...****', 1]"),
        ("Literal['correct-horse…']", "Literal['*************…']"),
        ("'corr[19 chars]taple' != ''", "'****[19 chars]*****' != ''"),
        (
            "22 identical leading characters\n- staple@",
            "22 identical leading characters\n- ******@",
        ),
        ("correct-horse-battery-stap", "**************************"),
        ("The correct battery... is a staple", "The correct battery... is a staple"),
    ],
)
def test_so_is_what_a_cut_leaves_of_it_but_not_the_words_that_it_shares(text, shown):
    assert masked(WORDS, text) == shown


def test_a_short_word_is_not_hidden_within_another():
    assert masked("marlin", "test_in[marlin-1]: marlinspike") == "test_in[******-1]: marlinspike"


def test_thousands_of_secrets_with_one_start_are_each_hidden():
    values = [f"shared-start-{number}-{noise(9)}" for number in range(3000)]
    text = " ".join(values).upper()
    assert mask(text, KnownSecrets(values).spans(text)).strip("* ") == ""


def test_the_projects_own_words_and_its_ids_and_hashes_stay_readable(repo):
    uuid = "3f2b8c1e-9d4a-4e7b-8a6c-5d1f0e9b7a2c"
    compose = "DB_PASSWORD: ledger\nMAIL_PASSWORD: regular\nLDAP_PASSWORD: swordfish\n"
    repo.commit({"compose.yaml": compose, "ledger/a.py": 'regular_user = "swordfish"\n'})
    ordinary = f'ledger/a.py: regular {uuid} sha256:{noise(64, "0123456789abcdef")} token = "name"'
    with survey(repo.root, Options(), Runner()) as (_, job):
        redactor = Redactor(job.head)
        assert redactor.masked(f"{ordinary} SWORDFISH") == f"{ordinary} *********"
        assert uuid[-12:] not in redactor.masked(f"api_key={uuid}")
        assert redactor.masked_lines("ledger/a.py")[0] == 'regular_user = "*********"'


def test_a_password_of_words_is_hidden_in_a_type_error(repo):
    repo.commit({"keys.py": f'DB_PASSWORD = "{WORDS}"\nTOKEN = "name"\n'})
    repo.write({"a.py": "import keys\nchr(keys.DB_PASSWORD)\nchr(keys.TOKEN)\n"})
    first, second = (finding["message"] for finding in repo.check(only="type").findings)
    assert ("horse" in first, "Literal['***" in first) == (False, True)
    assert "Literal['name']" in second


def test_a_clean_run_does_not_look_for_secrets(repo, monkeypatch):
    repo.commit({"keys.py": f'DB_PASSWORD = "{WORDS}"\n'})
    repo.write({"a.py": "x = 1\n"})
    monkeypatch.delattr("diffproof.gate.redaction.secrets_of")
    assert repo.check(only="lint,architecture").code == 0
