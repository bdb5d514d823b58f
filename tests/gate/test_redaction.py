"""A repository's secrets are known by value, and so are hidden wherever they turn up."""

import json
from urllib.parse import quote, quote_plus

import pytest

from diffproof.assist.survey import survey
from diffproof.gate.options import Options
from diffproof.gate.redaction import Redactor
from diffproof.known_secrets import KnownSecrets
from diffproof.masking import looks_like_password, mask, random_spans
from diffproof.process import Runner
from diffproof.semantic.module import Module
from diffproof.source.data_files import secret_values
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
        ("a.py", 'API_KEYS = ["@", other]'),
        ("a.py", 'get(url, auth=("app", "@"))'),
        ("a.py", "run(\"ALTER USER app PASSWORD '@'\")"),
        ("a.json", '{"api_keys": ["@"]}'),
        ("a.yaml", "access_tokens:\n  - @\n"),
        ("a.yaml", "{{ if x }}: [\napi_keys:\n  - other\n  - @\n"),
        ("a.yaml", "command: redis-server --requirepass @\n"),
        ("a.tfvars", 'api_keys = [\n  "other",\n  "@",\n]'),
        ("a.tf", 'variable "db_password" {\n  validation {\n  }\n  default = "@"\n}'),
        ("a.xml", "<name>db.password</name>\n<value>@</value>"),
        ("a.xml", '<entry key="db.password">@</entry>'),
        ("a.plist", "<key>Password</key><string>@</string>"),
        (".pgpass", "db:5432:*:app:@\n"),
        ("redis.conf", "port 6379\nrequirepass @\n"),
        ("a.sql", "CREATE USER app WITH PASSWORD '@';"),
        ("a.sql", "create user 'app' identified by '@';"),
        ("a.sql", "UPDATE users SET password = '@';"),
        ("a.tsv", "user\tpassword\nada\t@\n"),
        ("a.csv", "user;password\nada;@\n"),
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
        ("a.py", 'SORT_KEYS = ["price"]\nTOKENS = ["semicolon"]\nget(auth=("gardener", word))'),
        ("a.py", "print('Wrong password ' + name + '!', 'bad password ', user, 'again')"),
        ("compose.yaml", "secrets:\n  - site_certificate\n"),
        ("a.tf", 'variable "db_password" {\n}\nvariable "region" {\n  default = "eu-west-1"\n}'),
        ("a.xml", "<name>db.password</name><value/><name>db.host</name><value>harbour</value>"),
        (".pgpass", "# host:port:database:user:swordfish\n"),
        ("nginx.conf", "uwsgi_pass harbour;\n"),
        ("a.sql", "CREATE TABLE u (\npassword varchar\n);\nUPDATE u SET password = other.digest;"),
        ("a.tsv", "user\tpassword\ngardener\t\n"),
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


def test_a_password_of_words_is_hidden_in_a_type_error(repo, each_checker):
    repo.commit({"keys.py": f'DB_PASSWORD = "{WORDS}"\nTOKEN = "name"\n'})
    repo.write({"a.py": "import keys\nchr(keys.DB_PASSWORD)\nchr(keys.TOKEN)\n"})
    first, second = (finding["message"] for finding in repo.check(only="type").findings)
    assert ("horse" in first, "***" in first) == (False, True)
    assert "Literal['name']" in second.replace('"', "'")


@pytest.mark.parametrize("value", ["Brisk-otter42!", "P@ssw0rd99", "hunter22!", PASSWORD])
def test_a_string_that_looks_like_a_password_needs_no_name(value):
    assert values_of("a.py", f"connect('db', '{value}')") == {value}


def test_other_strings_of_mixed_characters_do_not_look_like_one():
    ordinary = """
        Ada99@mail.org actions/Checkout@v4 Report-%Y%m%d-v2 Item%20Name1 Data2024_*.csv ^Name[0-9]+$
        Page2.html#Top #Ff00Aa99 Sha256WithRSA X-Amz-Sha256 Python>=3.11 en_US.UTF-8 $Variable1
        Hello{name}1! 2024-01-01T00:00:00Z Version1.*
    """
    assert list(filter(looks_like_password, ordinary.split())) == []


def test_a_password_passed_by_position_is_hidden_and_its_neighbours_are_not(repo):
    library = (
        "def enter(user, password): ...\n"
        "class Vault:\n    def __init__(self, secret): ...\n    def get(self, api_key): ...\n"
    )
    repo.commit({"lib.py": library})
    calls = 'enter("gardener", "swordfish"), Vault("marlinspike"), x.login(y, "Tiger_Lily_77")'
    repo.write({"a.py": f'from lib import Vault, enter\n{calls}, {{}}.get("harbour")\n'})
    repo.write({"b.py": 'def enter(day, place): ...\nenter(nope, "lighthouse")\n'})
    out = repo.run("check", "--only=lint").out
    assert not any(word in out for word in ("swordfish", "marlinspike", "Tiger"))
    assert all(word in out for word in ("gardener", "harbour", "lighthouse"))
    assert repo.check(only="architecture").findings == []


def test_an_identifier_is_no_secret_unless_only_a_string_or_a_broken_file_has_it(repo):
    repo.write({"a.py": f'print(getUserById2FA, "{noise(16)}")  # {noise(17)}\n'})
    repo.write({"b.py": f'x = "a" {noise(18)}"\n'})
    out = repo.run("check", "--only=syntax,lint").out
    assert "Undefined name `getUserById2FA`" in out
    assert "print(getUserById2FA, " in out
    assert not any(noise(length) in out for length in (16, 17, 18))


def test_an_objects_address_stays_readable_but_no_longer_number_does():
    text = "<Cart object at 0x7f3a2b1c9d50> == <Cart obj...x7f3a2b1c9d50>"
    assert list(random_spans(text)) == []
    assert len(list(random_spans(f"key at 0x{'7f3a2b1c' * 8}>"))) == 1


def test_a_clean_run_does_not_look_for_secrets(repo, monkeypatch):
    repo.commit({"keys.py": f'DB_PASSWORD = "{WORDS}"\n'})
    repo.write({"a.py": "x = 1\n"})
    monkeypatch.delattr("diffproof.gate.redaction.secrets_of")
    assert repo.check(only="lint,architecture").code == 0


def test_a_path_in_a_cause_stays_readable(repo):
    library = "def connect():\n    return 1\n"
    repo.commit({"app/api/v1/db.py": library, "use.py": "from app.api.v1.db import connect\n"})
    repo.write({"app/api/v1/db.py": None, "app/api/v2/db.py": library})
    assert "app/api/v1/db.py was moved to app/api/v2/db.py" in repo.run("check", "--only=type").out
