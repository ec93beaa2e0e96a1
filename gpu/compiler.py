"""Compiling CUDA C with NVRTC, which needs no GPU. `python -m gpu.compiler` checks every kernel."""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from gpu.errors import CompileError, GpuError

FOLDER = Path(__file__).parent
ARCHITECTURES = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")
Defines = Mapping[str, int | str]


@cache
def read(file: str) -> str:
    """The source of `file`, a path from this folder."""
    return (FOLDER / file).read_text(encoding="utf-8")


def requirement(source: str) -> str:
    """The oldest architecture that `source` runs on, from its `// needs: sm_80` line."""
    stated = re.search(r"^//.*\bneeds: (sm_\d+a?)", source, re.MULTILINE)
    return stated[1] if stated else ARCHITECTURES[0]


def target(source: str, architecture: str) -> str | None:
    """What to compile `source` for on such a card, or None if the card cannot run it."""
    needed = requirement(source)
    if needed.endswith("a"):  # features of one generation alone
        return needed if needed[:-1] == architecture else None
    return architecture if int(architecture[3:]) >= int(needed[3:]) else None


@cache
def _nvrtc() -> tuple[Any, str]:
    try:
        from cuda.bindings import nvrtc

        _, major, minor = nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        raise GpuError(
            'NVRTC, the CUDA compiler, is not installed. "kernelscope doctor" gives the command.'
        ) from error
    return nvrtc, f"{major}.{minor}"


def version() -> str:
    return _nvrtc()[1]


def compile_source(source: str, file: str, architecture: str, defines: Defines) -> bytes:
    """The machine code of `source`, which includes headers as if it stood at `file`."""
    nvrtc, _ = _nvrtc()
    options = [f"-arch={architecture}", "-std=c++17", "-lineinfo"]
    options += [f"-I{(FOLDER / file).parent}", f"-I{FOLDER}"]
    options += [f"-D{name}={value}" for name, value in defines.items()]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), Path(file).name.encode(), 0, [], [])
    try:
        (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
        if int(failed):
            log = bytes(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise CompileError(log.rstrip(b"\0").decode(errors="replace").strip())
        code = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, code)
        return code
    finally:
        nvrtc.nvrtcDestroyProgram(program)


@cache
def _headers() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(FOLDER.rglob("*.cuh")))


def cached_code(source: str, file: str, architecture: str, defines: Defines) -> bytes:
    """As `compile_source`, but kept on disk for the next start."""
    key = repr((source, file, _headers(), architecture, sorted(defines.items()), version()))
    folder = platformdirs.user_cache_path("kernelscope") / "kernels"
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()}.cubin"
    if path.exists():
        return path.read_bytes()
    code = compile_source(source, file, architecture, defines)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as scratch:
            scratch.write(code)
        Path(scratch.name).replace(path)
    except OSError:
        pass  # a full or read-only cache only costs compiling again
    return code


def _failure(file: str, architecture: str) -> str | None:
    try:
        compile_source(read(file), file, architecture, {})
    except CompileError as error:
        return f"{file} for {architecture}:\n{error}"
    return None


def main(files: list[str]) -> int:
    """Compile `files`, or every kernel, for every architecture that it does not rule out."""
    files = files or sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.cu"))
    builds = [(f, t) for f in files for each in ARCHITECTURES if (t := target(read(f), each))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(filter(None, pool.map(lambda build: _failure(*build), builds)))
    print(*failures, f"NVRTC {version()}: {len(builds)} builds, {len(failures)} failed", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
