"""The questions that the window asks. None blocks: each calls back with its answer."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QSpinBox,
    QWidget,
)

from app.ui import theme
from app.ui.keeping import preferences
from app.ui.labels import tip
from app.ui.pictures import SCREEN_DPI

PIXELS_PER_CM = SCREEN_DPI / 2.54


def _file_dialog(parent: QWidget, title: str) -> QFileDialog:
    return QFileDialog(parent, title, str(preferences().value("folder", "")))


def _open(dialog: QFileDialog, chosen: Callable[[Path], None]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(
        lambda name: preferences().setValue("folder", str(Path(name).parent))
    )
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.open()


def ask_to_open(parent: QWidget, title: str, chosen: Callable[[Path], None]) -> None:
    dialog = _file_dialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    _open(dialog, chosen)


def ask_for_folder(parent: QWidget, title: str, chosen: Callable[[Path], None]) -> None:
    dialog = _file_dialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    _open(dialog, chosen)


def ask_to_save(
    parent: QWidget, title: str, stem: str, suffixes: Sequence[str], chosen: Callable[[Path], None]
) -> None:
    dialog = _file_dialog(parent, title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    filters = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in suffixes}
    dialog.setNameFilters(list(filters))
    dialog.setDefaultSuffix(suffixes[0])
    dialog.filterSelected.connect(lambda name: dialog.setDefaultSuffix(filters[name]))
    dialog.selectFile(stem + suffixes[0])
    _open(dialog, chosen)


class PictureDialog(QDialog):
    """The size of an exported picture. Its type stays at the window's size, about 9 points."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.across = QDoubleSpinBox(suffix=" cm", decimals=1, minimum=5, maximum=40, value=16)
        self.down = QDoubleSpinBox(suffix=" cm", decimals=1, minimum=4, maximum=40, value=10)
        self.dpi = QSpinBox(suffix=" dpi", minimum=72, maximum=600, value=300)
        self.white = QCheckBox("on white, for print")
        self.white.setChecked(True)
        tip(self.across, "The picture's width on paper.", "width")
        tip(self.down, "The picture's height on paper.", "height")
        tip(self.dpi, "Dots per inch. An SVG needs none.", "resolution")
        tip(self.white, "Use the light colours, though the window is dark.")
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("&Width", self.across)
        form.addRow("&Height", self.down)
        form.addRow("&Resolution of a PNG", self.dpi)
        form.addRow(self.white)
        form.addRow(buttons)
        self.white.setVisible(theme.current().dark)

    def picture_size(self) -> QSize:
        return QSize(*(round(side.value() * PIXELS_PER_CM) for side in (self.across, self.down)))
