"""Colours and type. Widgets read them as they are built, and are built anew when they change."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from string import Template

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetrics, QPalette
from PySide6.QtWidgets import QApplication

import resources
from app.core.packing import Array
from app.core.shading import BLANK, Scale


@dataclass(frozen=True)
class Theme:
    """The hues follow Okabe and Ito's set, which colour-blind readers can tell apart."""

    dark: bool
    window: str
    surface: str  # behind pictures and fields
    border: str
    text: str
    muted: str
    blue: str
    orange: str
    green: str
    red: str
    purple: str
    sky: str

    @property
    def cpu(self) -> str:
        return self.blue

    @property
    def gpu(self) -> str:
        return self.green


LIGHT = Theme(
    False, "#f2f4f7", "#ffffff", "#d5dae1", "#1b2330", "#5b6676",
    "#0072b2", "#e08a00", "#00926b", "#cc4a00", "#b5589a", "#56b4e9",
)  # fmt: skip
DARK = Theme(
    True, "#15181e", "#1e232b", "#39414e", "#e6eaf0", "#9ba6b6",
    "#4aa8e8", "#f2ad33", "#2cc79b", "#ff7d45", "#dd8fc2", "#9bd6f7",
)  # fmt: skip
_current = LIGHT


def current() -> Theme:
    return _current


@contextmanager
def using(theme: Theme) -> Iterator[None]:
    """Pictures that are built and painted inside the block take these colours."""
    global _current
    before, _current = _current, theme
    try:
        yield
    finally:
        _current = before


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def font(scale: float = 1.0, *, bold: bool = False, mono: bool = False) -> QFont:
    """The window's type, at `scale` times its size."""
    base = QApplication.font()
    result = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont) if mono else QFont(base)
    result.setPointSizeF(base.pointSizeF() * scale)
    result.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return result


def colour_table(scale: Scale) -> Array:
    """The colour of each level of a `Shade`, as (256, 3) bytes."""
    return _colour_table(scale, _current)


@cache
def _colour_table(scale: Scale, theme: Theme) -> Array:
    diverging = (
        ("#a8dcff", "#2f7fbd", "#262b34", "#c46a1c", "#ffd59a")
        if theme.dark
        else ("#0b4a82", "#62a6d6", "#f6f6f4", "#f0a050", "#9c3a00")
    )
    stops = {
        "diverging": diverging,
        "sequential": ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"),  # viridis
        "grey": ("#000000", "#ffffff"),
    }[scale]
    table = np.empty((256, 3), np.uint8)
    table[:BLANK] = pg.ColorMap(None, stops).getLookupTable(nPts=BLANK, alpha=False)
    blank = QColor(theme.border)
    table[BLANK] = blank.red(), blank.green(), blank.blue()
    return table


def apply(application: QApplication, theme: Theme) -> None:
    global _current
    _current = theme
    application.setStyleSheet("")  # a sheet holds on to the fonts that it first met
    application.setStyle("Fusion")
    palette, role = QPalette(QColor(theme.window)), QPalette.ColorRole
    for colour, roles in (
        (theme.window, (role.Window, role.AlternateBase)),
        (theme.surface, (role.Base, role.Button, role.ToolTipBase, role.HighlightedText)),
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.border, (role.Mid,)),
        (theme.blue, (role.Highlight, role.Link, role.Accent)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded(theme.muted, 0.6))
    application.setPalette(palette)
    sheet = Template((resources.FOLDER / "window.qss").read_text(encoding="utf-8"))
    box = f"{round(0.8 * QFontMetrics(application.font()).height())}px"
    icons = resources.FOLDER.as_posix()
    application.setStyleSheet(sheet.substitute(vars(theme), icons=icons, box=box))
    pg.setConfigOptions(background=theme.surface, foreground=theme.muted)
