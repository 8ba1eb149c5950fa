"""pip, from a checkout, a git URL and a wheel."""

import os
import shutil
import sys
import tempfile
import tomllib

import pytest

import weft
from support import SOURCE, run

PROGRAM = """if True:
    import pathlib, sys, weft, duckdb  # the last needs a newer C++ runtime than the system's
    assert pathlib.Path(weft.__file__).with_name("_native.pyi").exists() and weft.__file__.startswith(sys.path[1])
    weft.Writer("run.ctf").record(weft.EventType("hello", {"n": int}), 7)
    print([event["n"] for event in weft.open("run.ctf")])
    print(any(sys.path[1] in line and "libweft-writer" in line for line in open("/proc/self/maps")))"""


@pytest.fixture(scope="module")
def pip(tmp_path_factory):
    """The builds differ only in their folders, so ccache makes all but the first short."""
    environment = os.environ | {
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CC": "cc", "CXX": "c++",  # the names under which CMake finds them
        "CCACHE_DIR": os.environ.get("CCACHE_DIR") or str(tmp_path_factory.mktemp("ccache")),
        "CCACHE_BASEDIR": tempfile.gettempdir(), "CCACHE_NOHASHDIR": "1", "SKBUILD_BUILD_DIR": "build/pip"}
    del environment["PYTHONPATH"]
    return lambda command, *arguments, cwd=None: run(
        sys.executable, "-m", "pip", command, "--no-index", "--no-build-isolation", "--no-cache-dir", *arguments,
        env=environment, cwd=cwd)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "weft"
    shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns(".git", "build", "node_modules"))
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "all"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["checkout", "git", "wheel"])
def test_the_installed_package_works_with_the_checkout_gone(pip, checkout, tmp_path, way):
    source = f"git+file://{checkout}" if way == "git" else "."
    if way == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, checkout)
        [source] = tmp_path.glob("weft_trace-*.whl")
    pip("install", "--target", tmp_path / "site", source, cwd=checkout)
    shutil.rmtree(checkout)
    done = run(sys.executable, "-c", PROGRAM, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert done.stdout == "[7]\nTrue\n"

    def command(*words):
        return run(tmp_path / "site/bin/weft", *words, cwd=tmp_path,
                   env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})

    command("record", "--output", "recorded", "--", sys.executable, "-c", PROGRAM)
    text = command("print", "recorded").stdout
    assert "hello" in text and "process:start" in text
    command("view", "--output", "picture.svg", "recorded")
    assert "<svg" in (tmp_path / "picture.svg").read_text()


def test_the_package_has_the_version_of_the_project():
    assert tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]["version"] == weft.__version__
