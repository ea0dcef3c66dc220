from samewise.cli.messages import progress


def test_only_long_work_reports_its_steps(capsys):
    with progress(quiet_seconds=60) as report:
        report("quick")
    with progress(quiet_seconds=0) as report:
        report("slow")
    assert capsys.readouterr().err.split()[2:] == ["slow"]
