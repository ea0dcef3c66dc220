import subprocess
import sys

import polars as pl
import pytest

import samewise
from samewise.tables import limits
from tests.web.servers import PATIENCE, serving

# Threads reserve memory that they never touch, so their number is fixed.
FEW_THREADS = dict.fromkeys(["NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "2")
CAPPED = f"""
import os, resource
os.environ.update({FEW_THREADS})
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
"""
EVERY_WAY_IN = """
import samewise
from samewise.cli.main import run_command

for file in ("wide.csv", "long.csv"):
    for line in (
        f"dedupe {file} -o new",
        f"link usual.csv {file} -o new",
        f"add out {file}",
        f"describe {file} --by name",
        f"mentions {file} --directory usual.csv -o found.csv",
        f"mentions usual.csv --directory {file} -o found.csv",
    ):
        assert run_command(line.split()) == 1, line
for given in ("wide.csv", "long.csv", [{"name": "x" * 11_000_000}]):
    try:
        samewise.open("out").lookup_many(given)
    except samewise.SamewiseError as error:
        print("Error:", error)
"""
TOO_WIDE, TOO_LONG = (
    "200,000 columns, and the limit is 2,000",
    "the limit is 10 MB",
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    # Padded to the header's width, these short rows would take 32 GB.
    (folder / "wide.csv").write_text(",".join(f"c{at}" for at in range(200_000)) + "\na,b" * 10_000)
    (folder / "long.csv").write_text(f"name,text\nAnn Lee,hello\nBob Ray,{'word ' * 2_200_000}\n")
    (folder / "usual.csv").write_text("name,text\nAnn Lee,hello there\nBob Ray,good day\n")
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.slow
class TestUnderAMemoryCap:
    def test_every_command_refuses_in_one_line_and_writes_nothing(self, files):
        samewise.dedupe(files / "usual.csv", folder=files / "out")
        before = {file: file.stat().st_mtime_ns for file in files.rglob("*.csv")}
        command = [sys.executable, "-c", CAPPED + EVERY_WAY_IN]
        done = subprocess.run(command, cwd=files, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        errors = [line for line in (done.stderr + done.stdout).splitlines() if line.startswith("Error")]
        causes = [*[TOO_WIDE] * 6, *[TOO_LONG] * 6, TOO_WIDE, TOO_LONG, TOO_LONG]
        assert [line for line, cause in zip(errors, causes, strict=True) if cause not in line] == []
        assert all("long.csv" in line for line in errors[6:12])
        assert before == {file: file.stat().st_mtime_ns for file in files.rglob("*.csv")}

    def test_an_upload_is_refused_and_the_server_goes_on(self, files):
        with serving(files / "served", first=CAPPED) as server:
            for name, cause in (("wide.csv", TOO_WIDE), ("long.csv", TOO_LONG)):
                reply = server.client.post("upload", files={"file1": (name, (files / name).read_bytes())})
                assert reply.status_code == 400
                assert cause in reply.text
            usual = {"file1": ("usual.csv", (files / "usual.csv").read_bytes())}
            assert server.client.post("upload", files=usual).status_code == 200


def test_the_limits_themselves_are_allowed():
    limits.check_table(pl.DataFrame({str(at): ["a"] for at in range(limits.COLUMNS)}))
    limits.check_table(pl.DataFrame({"*": ["a" * limits.CELL_BYTES, None, "b"]}))
    with pytest.raises(samewise.SamewiseError, match=r"'\*' of record 3"):
        limits.check_table(pl.DataFrame({"*": ["a", None, "é" * (limits.CELL_BYTES // 2 + 1)]}))
