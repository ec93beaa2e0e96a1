"""Made-up inputs."""

from functools import lru_cache

import numpy as np

from app.core.packing import Array

INPUT_HIGH, WEIGHT_HIGH = 5, 15


def uniform(shape: tuple[int, ...], high: float, *seed: int) -> Array:
    values = np.random.default_rng(seed).random(shape, np.float32)
    values *= high
    return values


@lru_cache(maxsize=1)  # so that dragging the kernel's sliders does not make it again
def made_up_input(content: str, shape: tuple[int, int, int, int], seed: int) -> Array:
    if content == "random":
        return uniform(shape, INPUT_HIGH, seed, 0)
    images, channels, height, width = shape
    scene, colours = _scene(height, width)
    if channels == 1:
        colours = np.rint(colours @ [[0.3], [0.59], [0.11]]).astype(np.uint8)
    pixels = np.empty(shape, np.uint8)
    for channel, levels in enumerate(colours.T[:channels]):
        pixels[:, channel :: colours.shape[1]] = levels[scene]
    for image in range(1, images):
        pixels[image] = np.roll(pixels[image], image * width // images, axis=-1)
    return pixels


def _scene(height: int, width: int) -> tuple[Array, Array]:
    """A house in the sun, with edges in every direction: each pixel's index, and the palette."""
    y = ((np.arange(height, dtype=np.float32) + 0.5) / height)[:, None]
    x = (np.arange(width, dtype=np.float32) + 0.5) / width
    wide = width / height
    colours = [*np.linspace((50, 100, 190), (175, 210, 240), 200)]
    scene = np.repeat((y * 200).astype(np.uint8), width, axis=1)

    def paint(where: Array, *colour: int) -> None:
        np.copyto(scene, len(colours), where=where, casting="unsafe")
        colours.append(np.array(colour))

    def box(top: float, bottom: float, left: float, right: float) -> Array:
        return ((top < y) & (y < bottom)) & ((left < x) & (x < right))

    paint(((x - 0.79) * wide) ** 2 < 0.015 - (y - 0.2) ** 2, 255, 240, 150)
    paint(y > 0.66 + 0.06 * np.sin(7 * x), 50, 115, 60)
    paint(box(0.44, 0.84, 0.13, 0.53), 245, 232, 205)
    paint((y < 0.46) & (y > 0.2 + abs(x - 0.33)), 130, 35, 30)
    paint(box(0.6, 0.84, 0.19, 0.3), 70, 45, 30)
    paint(box(0.55, 0.69, 0.36, 0.47), 30, 65, 110)
    paint(box(0.74, 0.92, 0.6, 0.97) & (x * 12 % 1 < 0.45), 250, 250, 250)
    return scene, np.array(colours).astype(np.uint8)
