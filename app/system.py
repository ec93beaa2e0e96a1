"""What the machine must offer besides Python packages. run.py uses this before any is there."""

import ctypes
import os
import shutil
import sys
from pathlib import Path

# Each library that Qt loads, with its package on Debian and Ubuntu, and on Fedora.
_QT = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}
_X11 = {
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
}
_FONT = ("fonts-dejavu-core", "dejavu-sans-fonts")
COMMANDS = ("fit", "train", "gradients", "convolve", "bench", "doctor", "serve")
NO_DISPLAY = (
    "There is no display for the window. These commands need none: fit, train, gradients, "
    "convolve, bench and doctor (see --help)."
)


def has_display() -> bool:
    places = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, places))


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing_qt_packages() -> list[str]:
    if sys.platform != "linux":
        return []
    needed = _QT | (_X11 if os.environ.get("DISPLAY") else {})
    missing = [packages for library, packages in needed.items() if not _loads(library)]
    if not any(Path("/usr/share/fonts").rglob("*.[ot]tf")):
        missing.append(_FONT)
    return [packages[bool(shutil.which("dnf"))] for packages in missing]


def install_commands(packages: list[str]) -> list[list[str]]:
    """What installs system packages, as root. Empty where the package manager is unknown."""
    if shutil.which("dnf"):
        return [["dnf", "install", "-y", *packages]]
    if shutil.which("apt-get"):
        install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages]
        return [["apt-get", "update", "-qq"], install]
    return []


def install_advice(packages: list[str]) -> str:
    commands = install_commands(packages)
    if not commands:
        return f"Install what Debian calls {', '.join(packages)}."
    return "Run: " + " && ".join(f"sudo {' '.join(command)}" for command in commands)


def driver_version() -> tuple[int, int] | None:
    """The newest CUDA that NVIDIA's driver runs, if there is one. This does not start the GPU."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    if driver.cuDriverGetVersion(ctypes.byref(version)) or not version.value:
        return None
    return version.value // 1000, version.value % 1000 // 10


def cuda_extra() -> str | None:
    """The extra that holds the CuPy for this driver."""
    major, _ = driver_version() or (0, 0)
    return f"cuda{min(major, 13)}" if major >= 12 else None
