"""Convolution shapes drawn at random, from common networks' layers and common picture sizes."""

from random import Random

from benchmarks.peers.work import Layer

STAGES = (  # channels, and the side of the feature map
    (32, 112), (64, 112), (64, 56), (96, 56), (128, 56), (128, 28), (192, 28), (256, 28),
    (256, 14), (384, 14), (512, 14), (512, 7), (32, 256), (64, 128), (128, 80), (256, 40),
)  # fmt: skip
PICTURES = ((480, 640), (512, 512), (720, 1280), (1080, 1920), (2048, 2048), (3024, 4032))


def random_layers(count: int, seed: int) -> list[Layer]:
    random = Random(seed)
    layers: list[Layer] = []
    while len(layers) < count:
        layer = _picture(random) if random.random() < 0.35 else _layer(random)
        if layer not in layers:
            layers.append(layer)
    return layers


def _picture(random: Random) -> Layer:
    channels, kernel = random.choice((1, 3, 3)), random.choice((3, 5, 7, 9, 11, 15, 21))
    return Layer(
        channels, channels, *random.choice(PICTURES), kernel, channels, padding=kernel // 2
    )


def _layer(random: Random) -> Layer:
    kind = random.choice(("stem", "dense", "dense", "dense", "pointwise", "depthwise"))
    (channels, side), batch = random.choice(STAGES), random.choice((1, 1, 4, 8, 32))
    filters, groups, kernel, stride = channels, 1, 3, random.choice((1, 1, 2))
    if kind == "stem":
        channels, side, stride = 3, random.choice((224, 299, 384)), 2
        filters, kernel = random.choice(((32, 3), (64, 7)))
    elif kind == "dense":
        filters *= stride
    elif kind == "pointwise":
        filters, kernel, stride = random.choice((channels // 4, channels * 4)), 1, 1
    else:
        groups, kernel = channels, random.choice((3, 3, 5, 7))
    return Layer(channels, filters, side, side, kernel, groups, batch, stride, kernel // 2)
