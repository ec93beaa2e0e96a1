"""Set Kernelscope up in .venv, once, and run it.

python run.py         opens the window
python run.py test    runs the tests; further arguments go to pytest
python run.py ARGS    is `kernelscope ARGS`
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Kernelscope needs Python 3.11 or later, and this is " + sys.version.split()[0] + ".")

import importlib.util
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

from app import system

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = ENVIRONMENT / "made-for.txt"
TEST_STAMP = ENVIRONMENT / "has-tests.txt"
TOOLKIT_PROBE = (
    "from cuda.pathfinder import load_nvidia_dynamic_lib as load\n"
    "for name in ('nvrtc', 'cublas', 'cufft'): load(name)"
)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: str | Path, quiet: bool = False) -> bool:
    """Run a step of the set-up. Standard input and output belong to the program."""
    output = subprocess.DEVNULL if quiet else sys.stderr
    step = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    return step.returncode == 0


def install_system_packages(packages: list[str], purpose: str) -> None:
    """Install them if that needs no password, and otherwise give the command."""
    prefix = [] if sys.platform == "win32" or os.geteuid() == 0 else ["sudo", "-n"]
    allowed = not prefix or (shutil.which("sudo") and succeeds(*prefix, "true", quiet=True))
    commands = system.install_commands(packages)
    if allowed and commands:
        say(f"Installing {', '.join(packages)}, for {purpose}.")
        unattended = [*prefix, "env", "DEBIAN_FRONTEND=noninteractive"]
        if [succeeds(*unattended, *command) for command in commands][-1]:
            return
    sys.exit(f"System packages for {purpose} are missing. {system.install_advice(packages)}")


def install(*extras: str | None) -> None:
    chosen = ",".join(filter(None, extras))
    project = f"{ROOT}[{chosen}]" if chosen else ROOT
    pip = (PYTHON, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    if not succeeds(*pip, "--editable", project):
        sys.exit("The packages could not be installed. Mend what pip reports, and run this again.")


def agrees_to_toolkit() -> bool:
    say("There is an NVIDIA driver but no CUDA toolkit. Its libraries take about 3 GB.")
    if not sys.stdin.isatty():
        return True
    say("Fetch them now? Without them, everything runs on the CPU. [Y/n]")
    return not sys.stdin.readline().strip().lower().startswith("n")


def make_environment(testing: bool) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    cuda = system.cuda_extra()
    wanted = repr((project["dependencies"], project["optional-dependencies"], cuda, str(ROOT)))
    if not (PYTHON.exists() and STAMP.exists() and STAMP.read_text(encoding="utf-8") == wanted):
        say(f"Setting up {ENVIRONMENT} {f'with CuPy for {cuda}' if cuda else 'for the CPU alone'}.")
        say("This takes a minute or two, once.")
        if not importlib.util.find_spec("ensurepip"):  # Debian leaves it out
            install_system_packages(["python{}.{}-venv".format(*sys.version_info)], "pip")
        if not succeeds(sys.executable, "-I", "-m", "venv", "--clear", ENVIRONMENT):
            sys.exit(f"{ENVIRONMENT} could not be made. Copy the project to a folder of your own.")
        install(cuda)
        lacks_toolkit = cuda and not succeeds(PYTHON, "-I", "-c", TOOLKIT_PROBE, quiet=True)
        if lacks_toolkit and agrees_to_toolkit():
            install(f"{cuda}-toolkit")
        STAMP.write_text(wanted, encoding="utf-8")
    if testing and not TEST_STAMP.exists():
        say("Installing the test tools.")
        install("test")
        TEST_STAMP.touch()


def main(arguments: list[str]) -> None:
    first = arguments[0] if arguments else ""
    testing = first == "test"
    windowed = not (testing or first in system.COMMANDS or first.startswith("-"))
    if not arguments and not system.has_display():
        say(system.NO_DISPLAY)
        sys.exit(2)
    if (testing or (windowed and system.has_display())) and (lack := system.missing_qt_packages()):
        install_system_packages(lack, "Qt")
    make_environment(testing)
    if testing:
        os.chdir(ROOT)
    # -P keeps an app.py in the caller's folder from being taken for this program.
    module = ["pytest", *arguments[1:]] if testing else ["app", *arguments]
    command = [str(PYTHON), "-P", "-m", *module]
    if os.name == "nt":  # its exec does not wait
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
