import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import samewise

pytestmark = pytest.mark.slow

PROGRAM = """
from samewise.caller import answer
from samewise.compiler import noting_compilation

with noting_compilation(print):
    print(answer())
"""


@pytest.fixture
def package(tmp_path):
    """A small installation, with a kernel that reads a constant two imports away."""
    folder = tmp_path / "samewise"
    (folder / "part").mkdir(parents=True)
    for name in ("compiled.py", "compiler.py"):
        shutil.copy(Path(samewise.__file__).with_name(name), folder)
    (folder / "__init__.py").touch()
    (folder / "constant.py").write_text("VALUE = 1\n")
    (folder / "part/callee.py").write_text('"""."""\nfrom samewise.constant import VALUE\n')
    (folder / "caller.py").write_text(
        "from samewise.compiled import kernel\nfrom samewise.part import callee\n"
        "@kernel\ndef answer():\n    return callee.VALUE\n"
    )
    return folder


def run(package, **environment):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", PROGRAM]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_kernel_is_compiled_once_and_again_when_anything_that_it_imports_changes(package):
    notice, first = run(package)
    assert "once" in notice
    assert run(package) == [first] == ["1"]
    (package / "constant.py").write_text("VALUE = 2\n")
    assert run(package) == [notice, "2"]


def test_kernels_compile_and_are_cached_when_the_package_is_in_a_zip_file(package, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "samewise")
    shutil.rmtree(package)
    environment = {"PYTHONPATH": archive, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert run(package, **environment)[1:] == ["1"]
    assert run(package, **environment) == ["1"]


def test_what_an_executor_needs_imports_from_a_zip_file(tmp_path):
    source, skipped = Path(samewise.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, tmp_path / "src/samewise", ignore=skipped)
    archive = shutil.make_archive(tmp_path / "samewise", "zip", tmp_path / "src")
    program = "from samewise.pipeline.partitioned import run; print(run.__file__)"
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"PYTHONPATH": archive},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(archive), done.stderr


def test_after_the_compile_command_a_run_compiles_nothing(command):
    command("compile")
    program = (
        "import samewise; from tests.tables_to_match import people, two_catalogues as titles;"
        "samewise.dedupe(*people(), progress=print); samewise.link(*titles(), progress=print)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert "Forming entities" in done.stdout, done.stderr
    assert "Compiling" not in done.stdout


@pytest.mark.skipif(os.name == "nt", reason="there the user's cache folder does not follow the environment")
def test_kernels_run_where_no_cache_can_be_written(package):
    blocked = package / "__pycache__"
    blocked.touch()  # a file in a folder's place stops even root
    notice, answer = run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert "NUMBA_CACHE_DIR" in notice
    assert answer == "1"
