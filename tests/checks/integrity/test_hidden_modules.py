"""Each case is a folder of its own, as it was and with what is added."""

MAIN = "if __name__ == '__main__':\n    pass\n"
DICE = "import random\nprint(random.randint(1, 6))\n"
PICK = "def pick(items): ...\n"
PROJECT = {"pyproject.toml": '[project]\nname = "a"\n'}

FAULTS = {
    "django": ({"manage.py": "", "a/__init__.py": "", "a/views.py": DICE}, {"random.py": PICK}),
    "script": ({"dice.py": DICE}, {"random.py": PICK}),
    "both_new": ({}, {"random.py": PICK, "dice.py": DICE}),
    "itself": ({}, {"random.py": DICE + MAIN}),
    "package": ({"run.py": "import email.utils\n" + MAIN}, {"email/__init__.py": ""}),
    "through_a_library": ({"run.py": "import smtplib\n" + MAIN}, {"email.py": ""}),
    "top": ({**PROJECT, "a/__init__.py": "", "a/dice.py": DICE}, {"random.py": PICK}),
    "tests": ({"test_a.py": "import colorsys\n"}, {"colorsys.py": ""}),
}
HARMLESS = {
    "removed_from_python": ({"run.py": "import cgi\ncgi.pick([])\n" + MAIN}, {"cgi.py": PICK}),
    "in_a_package": ({"__init__.py": "", "dice.py": DICE + MAIN}, {"random.py": PICK}),
    "namespace": ({"dice.py": "from . import x\n" + DICE + MAIN}, {"random.py": PICK}),
    "unused": ({"run.py": "import os\n" + MAIN}, {"wave.py": PICK}),
    "loaded_first": ({"run.py": "import time\n" + MAIN}, {"time.py": PICK}),
    "meant": ({}, {"wave.py": PICK, "run.py": "import wave\nwave.pick([])\n" + MAIN}),
    "plain_folder": ({"dice.py": DICE}, {"random/notes.py": PICK}),
    "installed": ({**PROJECT, "src/a/__init__.py": DICE}, {"src/random.py": PICK}),
    "no_script": ({"dice.py": "import random\n"}, {"random.py": PICK}),
    "old": ({"dice.py": DICE, "random.py": PICK}, {"random.py": PICK + "X = 1\n"}),
}


def test_only_a_module_that_gets_in_the_way_is_reported(repo):
    for side in (0, 1):
        repo.commit()
        for name, case in (FAULTS | HARMLESS).items():
            repo.write({f"{name}/{path}": text for path, text in case[side].items()})
    found = [f for f in repo.check(only="integrity").findings if f["code"] == "LOAD003"]
    assert [finding["path"].partition("/")[0] for finding in found] == sorted(FAULTS)
    assert "script/dice.py imports on line 1" in " ".join(f["message"] for f in found)
