"""Both sides of a change in one text.

`<<before|after>>` is an edit, in a file's name too, where an empty name means no file. `!!` marks a
line of the head that is to be reported.
"""

import re
import textwrap

_EDIT = re.compile(r"<<(.*?)\|(.*?)>>", re.DOTALL)


def apply(repo, files):
    """Commits the base, writes the head, and gives the places that are marked."""
    base, head = (
        {
            name: _EDIT.sub(side, textwrap.dedent(text).lstrip("\n"))
            for path, text in files.items()
            if (name := _EDIT.sub(side, path))
        }
        for side in (r"\1", r"\2")
    )
    repo.commit({path: text.replace("!!", "").encode() for path, text in base.items()})
    repo.write(dict.fromkeys(base))
    repo.write({path: text.replace("!!", "").encode() for path, text in head.items()})
    return sorted(
        f"{path}:{number}"
        for path, text in head.items()
        for number, line in enumerate(text.split("\n"), start=1)
        if "!!" in line
    )


def assert_marked(repo, code, files):
    """Whether or not the check takes short cuts. Gives the findings."""
    expected = apply(repo, files)
    for flags in (["--exhaustive"], []):
        run = repo.check(*flags, only="integrity")
        assert run.statuses["integrity"] == "ran", run.notes
        found = [finding for finding in run.findings if finding["code"] == code]
        places = sorted(f"{each['path']}:{each['line']}" for each in found)
        assert places == expected, (flags, set(places) ^ set(expected))
    return found
