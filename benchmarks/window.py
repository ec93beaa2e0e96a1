"""Times the window and the commands as a user meets them: `python -m benchmarks.window [PART…]`.

Each part runs in a process of its own. The window draws on the display, if there is one.
"""

import gc
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

SLIDERS = {
    "ransac": "outliers",
    "mlp": "hidden",
    "convolution": "size",
    "matrix": "size",
    "tensor": "width",
}
LARGE = {"ransac": (None, {"points": 1_100_000}), "convolution": ("4k", {})}
BARE = """
import os, pyqtgraph as pg
from PySide6.QtCore import QTimer
plot = pg.plot([1, 3, 2]); plot.resize(1366, 740)
QTimer.singleShot(0, lambda: (plot.repaint(), os._exit(0))); pg.exec()
"""
OURS = """
import os, app.cli.main
from PySide6.QtWidgets import QApplication
from app.ui.application import open_window
application = QApplication([]); window = open_window()
window.tab.player.drawn.connect(lambda _: (window.repaint(), os._exit(0))); application.exec()
"""


def row(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def seconds_of(work, repeats=1):
    samples = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        samples.append(time.perf_counter() - started)
    return samples


def python_seconds(*arguments, repeats=5):
    command = [sys.executable, *map(str, arguments)]
    runs = seconds_of(lambda: subprocess.run(command, check=True, capture_output=True), repeats + 1)
    return statistics.median(runs[1:])


def tail_ms(samples):
    return f"{math.ceil(1e3 * statistics.quantiles(samples, n=20)[-1])} ms"


class Session:
    """The real window, with a heartbeat that records the GUI thread's longest stall."""

    def __init__(self, timing=True):
        from PySide6.QtCore import Qt, QTimer
        from PySide6.QtWidgets import QApplication

        from app.ui.application import open_window

        self.application = QApplication([])
        self.window = open_window()
        self.window.set_timing(timing)
        self.window.resize(1366, 740)
        self.stall, self._beat = 0.0, None
        self._heart = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(self._note_beat)
        self._heart.start()

    def _note_beat(self):
        now = time.perf_counter()
        self.stall, self._beat = max(self.stall, now - (self._beat or now)), now

    def until(self, condition):
        from PySide6.QtCore import QEvent, QEventLoop

        deadline = time.monotonic() + 120
        while not condition():
            if time.monotonic() > deadline:
                self.window.close()
                raise TimeoutError(f"{self.window.name} never got there.")
            self.application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
            self.application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self.application.processEvents()  # the painting

    def wait(self, seconds):
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def pick(self, name):
        """As a click on the tab's name does."""
        self.window.pick_tab(name)
        self.until(lambda: name in self.window.tabs)
        return self.window.tab

    def show(self, name, preset=None, values=None):
        tab = self.pick(name)
        workload = tab.draft.workload
        tab.draft.play(workload.checked(workload.preset(preset).with_values(**values or {})))
        self.drawn(lambda: tab.player.seek(1))
        assert not tab.draft.error, tab.draft.error
        return tab

    def drawn(self, move):
        """The seconds from a move to its picture."""
        started = time.perf_counter()
        move()
        self.until(lambda: self.window.tab.player.idle)
        return time.perf_counter() - started

    def megabytes(self):
        import psutil

        gc.collect()
        return psutil.Process().memory_info().rss / 1e6


def launch():
    pairs = [[python_seconds("-c", code, repeats=1) for code in (BARE, OURS)] for _ in range(5)]
    bare, ours = map(statistics.median, zip(*pairs, strict=True))  # in turns, as the load varies
    row("launch to the first picture", f"{ours:.2f} s, {ours / bare:.2f} × a bare pyqtgraph window")


def cold():
    session = Session()
    for name in SLIDERS:
        seconds = session.drawn(lambda name=name: session.show(name))
        row(f"{name}: first step, with empty caches", f"{seconds:.1f} s")
        session.wait(1)
    row("longest stall of the GUI thread, over all that", f"{1e3 * session.stall:.0f} ms")
    session.window.close()


def hurried():
    """With empty caches too, but every tab and page is opened while the others still compile."""
    from app.ui.timing.panel import PAGES

    session = Session()

    def stall(what, *moves):
        session.stall = 0.0
        for move in moves:
            move()
            session.wait(0.3)
        row(f"longest stall, in a hurry: {what}", f"{1e3 * session.stall:.0f} ms")

    window = session.window
    stall("every tab", *(partial(session.pick, name) for name in reversed(SLIDERS)))
    stall("every timing page", *(partial(window.tab.panel.open_page, name) for name in PAGES))
    stall("a change of colours", partial(window.set_look, "dark", 1.0), lambda: session.wait(1))
    window.close()


def sliders():
    from PySide6.QtCore import QPointF

    session = Session()
    for name, setting in SLIDERS.items():
        tab = session.show(name)
        session.until(lambda tab=tab: any(each.total_s for each in tab.panel.measurements()))
        slider, frames = tab.form.fields[setting].slider, []
        tab.player.drawn.connect(lambda frame, frames=frames: frame.fresh and frames.append(frame))
        middle, moves, rests = slider.value(), [], []

        def slide(notch, slider=slider, frames=frames, middle=middle):
            frames.clear()
            slider.setValue(middle + notch)
            session.until(lambda: frames)

        for notch in [1, 2, 3, 4, 3, 2, 1, 0] * 8:
            moves += seconds_of(lambda notch=notch: slide(notch))
        for notch in (5, 6, 7):
            session.wait(0.5)
            slide(notch)
            rests += seconds_of(lambda tab=tab: session.until(lambda: _best_bars_shown(tab)))
        session.window.set_timing(False)
        session.drawn(lambda tab=tab: tab.player.seek(math.inf))
        length, plot = tab.player.frame.length, tab.chosen_picture()
        places = [n * 0.618 % 1 for n in range(40)]
        scrubs = [session.drawn(lambda: tab.player.seek(int(p * length))) for p in places]  # noqa: B023
        seen = plot.box.viewRect()
        spots = [(seen.topLeft() + QPointF(p * seen.width(), seen.height() / 2)) for p in places]
        hovers = [session.drawn(lambda: plot.hovered.emit(s.toTuple())) for s in spots]  # noqa: B023
        figures = f"{tail_ms(moves)} · {tail_ms(scrubs)} · {tail_ms(hovers)}"
        row(f"{name}: slider · scrub · hover, 95th percentile", figures)
        row(f"{name}: slider at rest to the best bars", f"{statistics.median(rests):.2f} s")
        session.window.set_timing(True)
    row("the window's memory, with every tab used", f"{session.megabytes():.0f} MB")
    session.window.close()


def _best_bars_shown(tab):
    from gpu import runtime

    sides = {each.device for each in tab.panel.measurements() if each.total_s}
    return len(sides) == 1 + runtime.available()


def large():
    session = Session(timing=False)
    for name, (preset, values) in LARGE.items():
        session.show(name)
        session.stall, frames = 0.0, []
        tab = session.show(name, preset, values)
        tab.player.drawn.connect(frames.append)
        tab.player.set_playing(True)
        (seconds,) = seconds_of(lambda tab=tab: session.until(lambda: not tab.player.playing))
        played = len(frames) / seconds
        plot = next(each for each in tab.pictures() if each.box.state["mouseEnabled"][0])

        def zoom(factor, plot=plot):
            plot.box.scaleBy((factor, factor))
            plot.box.sigRangeChangedManually.emit([True, True])
            plot.viewport().repaint()

        zooms = [session.drawn(lambda f=f: zoom(f)) for f in [0.9] * 20 + [1 / 0.9] * 20]
        what = f"{name}, {preset or '1.1 million points'}"
        row(f"{what}: frames a second, playing · zooming", f"{played:.0f} · {40 / sum(zooms):.0f}")
        row(f"{what}: longest stall", f"{1e3 * session.stall:.0f} ms")
    session.window.close()


def memory():
    import resource

    session = Session(timing=False)
    for name in SLIDERS:
        session.show(name)
    tab = session.show("ransac")
    sizes = []
    for restarts in (100, 1000):
        for _ in range(restarts):
            session.drawn(lambda: (tab.draft.restart(), tab.player.seek(20)))
        sizes.append(session.megabytes())
    row("memory growth over 1,000 restarts", f"{sizes[1] / sizes[0] - 1:.1%}")
    # The peak only rises, so the smaller problem comes first. Sizes are of inputs and outputs.
    cases = [("ransac", None, {"points": 9_000_000}, 9 * 17), ("convolution", "4k", {}, 199)]
    for name, preset, values, size in cases:
        tab = session.show(name, preset, values)
        session.drawn(lambda tab=tab: tab.player.seek(math.inf))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3 - sizes[1]
        row(f"{name}: peak memory over its {size} MB of data", f"{peak / size:.1f} ×")
        session.show(name)
    session.window.close()


def files():
    import numpy as np
    import pandas
    from PySide6.QtCore import QSize

    import resources
    from app.files.images import write_picture
    from app.files.tables import read_table
    from app.ui.pictures import save_picture

    folder, samples = Path(os.environ["KERNELSCOPE_HOME"]), resources.FOLDER / "samples"
    random, table, photo = np.random.default_rng(5), folder / "large.csv", folder / "large.jpg"
    x = random.uniform(0, 50, 1_000_000)
    y = np.where(random.random(x.size) < 0.2, random.uniform(0, 900, x.size), 3 + x + 0.3 * x**2)
    pandas.DataFrame({"x": x, "y": y + random.normal(0, 2, x.size)}).round(5).to_csv(
        table, index=False
    )
    write_picture(
        photo, random.integers(0, 255, (3, 300, 400), np.uint8).repeat(10, 1).repeat(10, 2)
    )
    ours, theirs = (min(seconds_of(lambda r=r: r(table), 5)) for r in (read_table, pandas.read_csv))
    row("reading a million rows", f"{ours:.2f} s, {ours / theirs:.2f} × pandas.read_csv")
    blur = ("--kernel", "gaussian", "-o")
    for what, arguments in {
        "`fit`, speeds.csv": ("fit", samples / "speeds.csv"),
        "`fit`, a million rows": ("fit", table),
        "`train`, houses.csv": ("train", samples / "houses.csv"),
        "`convolve`, picture.png": ("convolve", samples / "picture.png", *blur, folder / "a.png"),
        "`convolve`, 12 megapixels": ("convolve", photo, *blur, folder / "b.png"),
    }.items():
        row(what, f"{python_seconds('-m', 'app', *arguments, repeats=3):.2f} s")

    session = Session(timing=False)
    documents, tab, saved = session.window.documents, session.show("ransac"), []
    session.stall = 0.0

    def open_table():
        documents.open(table)
        session.until(lambda: tab.draft.accepted.inputs)

    def save():
        documents.keeper.save(folder / "a.kscope", lambda: saved.append(True))
        session.until(lambda: saved)

    row("window: a million rows, to their first picture", f"{seconds_of(open_table)[0]:.2f} s")
    row("window: saving them as an experiment", f"{seconds_of(save)[0]:.2f} s")
    row("window: longest stall in those two", f"{1e3 * session.stall:.0f} ms")
    for name in ("a.png", "a.svg"):
        arguments = tab.chosen_picture(), folder / name, QSize(605, 378), 300
        (seconds,) = seconds_of(lambda arguments=arguments: save_picture(*arguments))
        row(f"window: a picture as {name[2:].upper()}", f"{seconds:.2f} s")
    session.window.close()


PARTS = {part.__name__: part for part in (launch, cold, hurried, sliders, large, memory, files)}


def main(names):
    if os.environ.get("BENCHMARK_PART"):
        PARTS[os.environ["BENCHMARK_PART"]]()
        return
    print("| what | measured |\n|---|---|", flush=True)
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            changes = {"BENCHMARK_PART": name, "KERNELSCOPE_HOME": folder}
            changes["PYTHONDONTWRITEBYTECODE"] = ""  # as on a user's machine
            if name in ("cold", "hurried"):
                changes |= {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}
            if sys.platform == "linux" and not os.environ.get("DISPLAY"):
                changes["QT_QPA_PLATFORM"] = "offscreen"
            subprocess.run([sys.executable, "-m", "benchmarks.window"], env=os.environ | changes)


if __name__ == "__main__":
    main(sys.argv[1:])
