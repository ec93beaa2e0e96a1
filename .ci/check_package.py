"""Install the package in each way that users do, and see that it opens and measures."""

import json
import os
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OPEN_THE_WINDOW = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
import app.ui.application as shell

application = QApplication([])
window = shell.open_window()
panel = window.tab.panel
panel.measured.connect(lambda: any(m.total_s for m in panel.measurements()) and window.close())
QTimer.singleShot(240_000, lambda: application.exit(1))
code = application.exec()
assert window.tab.player.frame and "site-packages" in shell.__file__, shell.__file__
raise SystemExit(code)
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def check_contents(wheel, archive):
    needed = set(run("git", "ls-files", "app", "gpu", "resources", cwd=ROOT).splitlines())
    with zipfile.ZipFile(wheel) as opened:
        assert not (missing := needed - set(opened.namelist())), f"not in the wheel: {missing}"
    with tarfile.open(archive) as opened:
        names = {name.partition("/")[2] for name in opened.getnames()}
        assert not (missing := needed - names), f"not in the archive: {missing}"


def check_install(source, folder):
    """The dependencies are borrowed from this environment, but not its link to the checkout."""
    run(sys.executable, "-m", "venv", folder / "env")
    python = folder / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(python, "-m", "pip", "install", "--quiet", "--no-deps", source)
    site = run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    (Path(site) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (folder / "app.py").write_text("raise SystemExit('the wrong app was imported')")
    place = {"QT_QPA_PLATFORM": "offscreen", "KERNELSCOPE_HOME": str(folder / "home")}
    options = {"cwd": folder, "env": os.environ | place}
    bench = run(python.with_name("kernelscope"), "bench", "matrix", "--json", **options)
    assert any(each["correct"] and each["total_s"] for each in json.loads(bench)["results"])
    run(python, "-P", "-c", OPEN_THE_WINDOW, **options)
    print(f"{source}: opens and measures")


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(sys.executable, "-m", "build", "--outdir", scratch, ROOT)
        wheel, archive = next(scratch.glob("*.whl")), next(scratch.glob("*.tar.gz"))
        check_contents(wheel, archive)
        check_install(wheel, scratch / "from-wheel")
        check_install(f"git+{ROOT.as_uri()}", scratch / "from-git")


if __name__ == "__main__":
    main()
