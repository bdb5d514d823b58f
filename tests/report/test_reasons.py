from diffproof.finding import CheckReport, Result
from diffproof.report.reasons import reason_lines


def test_each_file_has_one_line_that_names_the_checks():
    changed = ("b\n.py", "changed")
    checks = (
        CheckReport("type", "ran", reasons=(changed, ("a.py", "uses total"))),
        CheckReport("lint", "ran", reasons=(changed,)),
        CheckReport("constraint", "ran", reasons=(("", "settings changed"), ("a.py", "calls it"))),
    )
    assert list(reason_lines(Result("pass", None, None, (), 0, 0, checks))) == [
        "Every file: settings changed [constraint]",
        "a.py: uses total [type]; calls it [constraint]",
        "b\\n.py: changed [type, lint]",
    ]


def test_verbose_keeps_a_machine_format_valid(repo):
    repo.write({"a.py": "x = 1\n"})
    run = repo.check("--verbose", only="syntax")
    assert run.json["verdict"] == "pass"
    assert run.err.startswith("The daemon did not serve this run: DIFFPROOF_DAEMON turns it off.")
    assert repo.run("check", "--verbose", "--only=syntax").out.startswith(run.err)
