"""`kernelscope doctor`: what was found, what is missing, and the command that mends it."""

import importlib.metadata
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from multiprocessing import get_context

import click
import psutil

from app import __version__, system, workloads
from app.cli.options import json_option, print_json, say
from app.cli.spelling import shell_line
from app.core import host
from app.core.errors import SHOWN_ERRORS, explain
from app.core.wording import counted, size_text
from gpu import compiler, runtime
from gpu.errors import GpuError

MOST_WARMERS = 4  # each holds the largest preset in memory


@dataclass(frozen=True)
class Finding:
    part: str
    found: bool
    text: str
    cure: str = ""


def _install(*extras: str) -> str:
    """The command that installs what these extras hold, into this environment."""
    listed = importlib.metadata.requires("kernelscope") if _installed("kernelscope") else None
    parts = (line.partition(";") for line in listed or ())
    wanted = [name.strip() for name, _, marker in parts if any(f"'{e}'" in marker for e in extras)]
    packages = wanted or [f".[{','.join(extras)}]"]
    return "Run: " + shell_line([sys.executable, "-m", "pip", "install", *packages])


def _installed(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


def _window() -> Finding:
    if missing := system.missing_qt_packages():
        return Finding("window", False, "Qt lacks system libraries", system.install_advice(missing))
    if not system.has_display():
        return Finding("window", False, "no display", "The commands work without one.")
    return Finding("window", True, f"PySide6 {_installed('PySide6-Essentials')}")


def _driver() -> Finding:
    version = system.driver_version()
    if version is None:
        cure = "With an NVIDIA card, install its driver. Without, `bench --on HOST` borrows one."
        return Finding("driver", False, "no NVIDIA driver", cure)
    cure = "" if system.cuda_extra() else "Update the driver: CUDA 12 or later is needed."
    return Finding("driver", not cure, "runs CUDA {}.{}".format(*version), cure)


def _cupy() -> Finding:
    extra = system.cuda_extra()
    present = {name: _installed(name) for name in ("cupy-cuda12x", "cupy-cuda13x")}
    text = ", ".join(f"{name} {version}" for name, version in present.items() if version)
    if extra == "cuda12" and present["cupy-cuda13x"]:
        cure = f"It is too new for the driver. Uninstall it. {_install(extra)}"
        return Finding("CuPy", False, text, cure)
    cure = _install(extra) if extra and not text else ""
    return Finding("CuPy", bool(text), text or "not installed", cure)


def _compiler() -> Finding:
    try:
        return Finding("NVRTC", True, compiler.version())
    except GpuError:
        if extra := system.cuda_extra():
            cure = f"{_install(f'{extra}-toolkit')} (about 3 GB)"
        else:
            cure = f"It checks your kernels even with no GPU. {_install('nvrtc13')}"
        return Finding("NVRTC", False, "not installed", cure)


def _gpu() -> Finding:
    if reason := runtime.refusal():
        cause = reason.partition(' Run "')[0]
        return Finding("GPU", False, cause, "Every tab and command works on the CPU.")
    card = runtime.device()
    parts = counted(card.multiprocessors, "multiprocessor"), size_text(card.memory_bytes)
    return Finding("GPU", True, ", ".join((card.name, card.architecture, *parts)))


def findings() -> list[Finding]:
    memory = size_text(psutil.virtual_memory().total)
    return [
        Finding("Kernelscope", True, f"{__version__}, on Python {platform.python_version()}"),
        Finding("CPU", True, f"{counted(host.cores(), 'core')}, {memory} of memory"),
        _window(),
        _driver(),
        _cupy(),
        _compiler(),
        _gpu(),
    ]


def warm(name: str) -> list[str]:
    """Compile all that a tab's presets need, by taking a first step. Returns the failures."""
    workload, failures = workloads.load(name), []
    for preset in workload.presets:
        try:
            problem = workload.problem(workload.preset(preset))
            default = workload.choose(problem)
            for each in workload.implementations:
                if not each.refusal(problem):
                    with runtime.guarded():
                        if each is default:
                            workload.run(problem, each).advance(1)
                        job = each.prepare(problem)
                        job.upload()
                        job.reset()
                        job.compute(0, 1)
                        job.download()
        except SHOWN_ERRORS as error:
            failures.append(f"{name} {preset}: {explain(error)}")
        runtime.release_memory()
    return failures


@click.command()
@click.option("--warm", "warming", is_flag=True, help="Compile everything now, ahead of a class.")
@json_option
def command(warming: bool, as_json: bool) -> None:
    """Say what was found, what is missing, and how to mend it."""
    found = findings()
    if as_json:
        print_json({"findings": [asdict(each) for each in found]})
    for each in () if as_json else found:
        click.echo(f"{'ok' if each.found else 'no':3} {each.part:12} {each.text}")
        if each.cure:
            click.echo(f"{'':16} {each.cure}")
    if warming:
        say("Compiling for every preset…")
        with ProcessPoolExecutor(min(host.cores(), MOST_WARMERS), get_context("spawn")) as pool:
            names = workloads.TITLES
            for title, failures in zip(names.values(), pool.map(warm, names), strict=True):
                say("\n".join(failures) or f"{title} is ready.")
