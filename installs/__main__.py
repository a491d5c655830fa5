"""Install Bellmark outside the checkout in several ways, and use each install. Any failure ends it."""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]


class Install(NamedTuple):
    source: str
    extras: bool = False
    read_only: bool = False
    resolution: str = "highest"
    prerelease: bool = False  # of Numba, if there is one later than its newest release
    stable_baselines: bool = False


INSTALLS = {
    "read-only": Install("wheel", read_only=True),
    "wheel-extras": Install("wheel", extras=True),
    "git-prerelease": Install("git", prerelease=True),
    "git-lowest": Install("git", extras=True, resolution="lowest-direct", stable_baselines=True),
}


def run(*command, **options):
    if subprocess.run(command, **options).returncode:
        raise SystemExit(f"FAILED: {' '.join(map(str, command))}")


def uv(*arguments):
    # Copies, as a link would share its permissions with uv's cache.
    run(find_uv_bin(), "--quiet", *arguments, cwd=tempfile.gettempdir(), env=os.environ | {"UV_LINK_MODE": "copy"})


def built_wheel(folder):
    """The wheel is built from the source archive, so it shows whether that is whole."""
    uv("build", "--out-dir", folder, ROOT)
    [wheel], [archive] = folder.glob("*.whl"), folder.glob("*.tar.gz")
    tracked = set(subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines())
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(archive) as tarred:
        packaged = {f"src/{name}" for name in zipped.namelist() if name.startswith("bellmark/")}
        archived = {name.partition("/")[2] for name in tarred.getnames()} - {"PKG-INFO"}
    if differences := packaged ^ {name for name in tracked if name.startswith("src/")} | archived - tracked:
        raise SystemExit(f"FAILED: the built files and git's differ in {sorted(differences)}")
    return wheel


def check(install, url, interpreter, folder):
    python, home = folder / "venv/bin/python", folder / "home"
    uv("venv", "--no-python-downloads", "--python", interpreter, folder / "venv")
    if install.resolution == "highest":
        wanted = [f"bellmark{'[cluster,deep]' * install.extras} @ {url}"]
    else:  # only what is named counts as direct
        wanted = [f"bellmark @ {url}", "--requirements", ROOT / "pyproject.toml", "--extra=cluster", "--extra=deep"]
    wanted += ["numba>=0rc0", "llvmlite>=0rc0"] * install.prerelease  # naming a pre-release admits them
    uv("pip", "install", "--python", python, "--compile-bytecode", "--resolution", install.resolution, *wanted)
    home.mkdir()
    shutil.copy(Path(__file__).with_name("visit.py"), folder)
    user = {}
    if install.read_only:
        run("chmod", "-R", "a+rX,a-w", folder / "venv")
        if os.geteuid() == 0:  # root would write there all the same
            user = {"user": "nobody", "extra_groups": []}
            shutil.chown(home, "nobody")
    command = [python, "-I", folder / "visit.py", *["--extras"] * install.extras, *["--read-only"] * install.read_only]
    try:
        run(*command, cwd=home, env={"HOME": str(home), "PATH": str(python.parent)}, timeout=3600, **user)
    except PermissionError:
        raise SystemExit(
            f"FAILED: the user nobody cannot run {python.resolve()}. Give another with --python."
        ) from None
    if install.stable_baselines:
        check_stable_baselines(python)


def check_stable_baselines(python):
    """Run the one test that needs Stable-Baselines3, which is too large for `make test` to install."""
    uv("pip", "install", "--python", python, "pip")
    # By pip, as its settings may lead to a build of PyTorch without CUDA's gigabytes.
    run(python, "-I", "-m", "pip", "install", "--quiet", "hypothesis", "pytest", "stable-baselines3", "torch==2.16.0")
    run(python, "-I", "-c", "import stable_baselines3")  # or the test would only be skipped
    run(python, "-I", "-m", "pytest", "-q", "tests/deep", "-k", "stable_baselines", cwd=ROOT)


def main():
    parser = argparse.ArgumentParser("python -m installs", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(INSTALLS)}")
    parser.add_argument("--python", default=sys.executable, help="an interpreter's path; by default this one")
    given = parser.parse_args()
    if unknown := set(given.names) - set(INSTALLS):
        parser.error(f"there is no install {unknown.pop()!r}")
    with tempfile.TemporaryDirectory(prefix="bellmark-") as temporary:
        Path(temporary).chmod(0o755)
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
        urls = {"wheel": built_wheel(Path(temporary, "dist")).as_uri(), "git": f"git+{ROOT.as_uri()}@{commit}"}
        for name in given.names or INSTALLS:
            install, begun = INSTALLS[name], time.monotonic()
            print(f"\n{name}: {install}", flush=True)
            check(install, urls[install.source], given.python, Path(temporary, name))
            print(f"{name} works ({time.monotonic() - begun:.0f} s)", flush=True)


main()
