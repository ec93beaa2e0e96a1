"""A run as an animated GIF."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from app.core.packing import Array
from app.core.run import Run
from app.files.atomic import replacing
from app.ui.player import Player
from app.ui.stage import Frame

FRAMES = 40
FRAME_MILLISECONDS, LAST_MILLISECONDS = 100, 2000
WIDEST = 1400


class Recorder(QObject):
    """Finishes the run, goes through it again a frame at a time, and writes the file."""

    def __init__(
        self, player: Player, subject: QWidget, path: Path, done: Callable[[Any], None]
    ) -> None:
        super().__init__(subject)
        self._player, self._subject, self._path, self._done = player, subject, path, done
        self._steps: list[int] = []
        self._images: list[QImage] = []
        player.drawn.connect(self._take)
        player.failed.connect(self.deleteLater)
        player.after_run(lambda run: run.step, self._begin)

    def _begin(self, last: int) -> None:
        # Most happens early in a run, so the frames lie closer there.
        self._steps = sorted({round(last * (n / (FRAMES - 1)) ** 1.6) for n in range(FRAMES)})
        self._player.seek(self._steps[0])

    def _take(self, frame: Frame) -> None:
        if not self._steps:
            return
        if frame.fresh:  # the user has moved on to another run
            self._steps = []
            self._player.failed.emit(f"{self._path.name} was not saved: the run was changed.")
            return
        if frame.step == self._steps[0]:
            image = self._subject.grab().toImage()
            self._images.append(image.scaledToWidth(min(image.width(), WIDEST)))
            self._steps.pop(0)
        if self._steps:
            self._player.seek(self._steps[0])
        else:
            images, path = self._images, self._path

            def write(_: Run[Any]) -> None:
                write_gif(path, images)

            self._player.after_run(write, self._done)
            self.deleteLater()


def _pixels(image: QImage) -> Array:
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return rows[:, :, :3].copy()


def write_gif(path: Path, images: list[QImage], milliseconds: int = FRAME_MILLISECONDS) -> None:
    from PIL import Image

    size = images[0].size()
    frames = [_pixels(image.scaled(size)) for image in images]
    # One palette for all the frames keeps still areas still, and the file small.
    sample = Image.fromarray(np.concatenate(frames[::-3])[::3, ::3])
    palette = sample.quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    durations = [milliseconds] * len(rest) + [LAST_MILLISECONDS]
    with replacing(path) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
