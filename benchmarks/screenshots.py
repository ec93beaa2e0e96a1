"""Makes the README's pictures from the real window: `python -m benchmarks.screenshots FOLDER`."""

import math
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.window import Session

TOUR = (("ransac", None), ("mlp", None), ("convolution", None), ("matrix", "tiles"))
FRAMES_A_TAB = 16


def main(folder):
    from app.ui.animation import write_gif
    from gpu import runtime

    session, images = Session(), []
    for name, preset in (*TOUR, ("tensor", None)):
        tab = session.show(name, preset)
        session.drawn(lambda tab=tab: tab.player.seek(math.inf))
        sides = 1 + runtime.available()
        session.until(
            lambda tab=tab, sides=sides: (
                len({each.device for each in tab.panel.measurements() if each.total_s}) == sides
            )
        )
        session.wait(2)
        session.window.grab().save(str(folder / f"{name}.png"))
        length = tab.player.frame.length
        for frame in range(1, FRAMES_A_TAB + 1) if (name, preset) in TOUR else ():
            step = math.ceil(length * (frame / FRAMES_A_TAB) ** 2)
            session.drawn(lambda tab=tab, step=step: tab.player.seek(step))
            images.append(session.window.grab().toImage())
        images += images[-1:] * 8
    write_gif(folder / "tour.gif", images, milliseconds=180)
    session.window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["KERNELSCOPE_HOME"]:
        main(Path(sys.argv[1]))
