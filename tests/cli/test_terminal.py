from samewise.cli.messages import progress
from samewise.project.labelling.differences import printable


def test_control_codes_are_shown_and_other_text_is_left_alone():
    assert printable("王 [red]é\x1b]0;x\x07\n\u202e") == "王 [red]é\\x1b]0;x\\x07\\n\\u202e"


def test_only_long_work_reports_its_steps(capsys):
    with progress(quiet_seconds=60) as report:
        report("quick")
    with progress(quiet_seconds=0) as report:
        report("slow")
    assert capsys.readouterr().err.split()[2:] == ["slow"]
