"""Play, step, restart, the position in the run, its pace, and what it runs on."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QToolButton, QWidget

from app.ui import theme
from app.ui.draft import Draft
from app.ui.fields import Picker, Slider
from app.ui.labels import Line, label, tip
from app.ui.player import PACES
from app.ui.stage import Frame

_BAR = ((0, 2), (3, 2), (3, 14), (0, 14))
_SHAPES: dict[str, list[Sequence[tuple[int, int]]]] = {  # polygons on a 16 by 16 grid
    "play": [((4, 2), (14, 8), (4, 14))],
    "pause": [[(x + 3, y) for x, y in _BAR], [(x + 10, y) for x, y in _BAR]],
    "step": [((2, 2), (10, 8), (2, 14)), [(x + 11, y) for x, y in _BAR]],
    "restart": [[(x + 2, y) for x, y in _BAR], ((14, 2), (6, 8), (14, 14))],
}


def _icon(name: str) -> QIcon:
    image = QPixmap(64, 64)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.current().text))
        for corners in _SHAPES[name]:
            painter.drawPolygon(QPolygonF([QPointF(4 * x, 4 * y) for x, y in corners]))
    return QIcon(image)


class Transport(QWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, self._player = draft, draft.player
        self._icons = {name: _icon(name) for name in _SHAPES}
        self._listed: object = None
        self.play = self._button("play", "Play or pause (Space).")
        self.step = self._button("step", "Do one step (full stop). A comma goes back one.")
        self.restart = self._button("restart", "Start the run again (Ctrl+R).")
        self.position, self.count = Slider(), Line(role="muted")
        self.position.setMinimumWidth(60)
        tip(self.position, "Drag to go back and forth through the run.", "position in the run")
        widest = f"100,000 of 100,000 {draft.workload.step_name}"
        self._count_width = self.fontMetrics().horizontalAdvance(widest)
        self._captions = label("pace", "muted"), label("running on", "muted")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.pace, self.using = Picker(5), Picker(20)
        self.pace.addItems(list(PACES))
        self.pace.setCurrentText(self._player.pace)
        tip(self.pace, "How long a run takes to unfold. No timing comes from playback.", "pace")
        self.using.setAccessibleName("running on")

        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.play, self.step, self.restart, self.position, self.count):
            row.addWidget(widget, widget is self.position)
        for caption, picker in zip(self._captions, (self.pace, self.using), strict=True):
            row.addSpacing(4)
            row.addWidget(caption)
            row.addWidget(picker)

        self.play.clicked.connect(self.toggle)
        self.step.clicked.connect(lambda: self.move_by(1))
        self.restart.clicked.connect(draft.restart)
        self.position.valueChanged.connect(self._player.seek)
        self.pace.textActivated.connect(lambda pace: setattr(self._player, "pace", pace))
        self.using.activated.connect(lambda: draft.set_using(self.using.currentData()))
        self._player.playing_changed.connect(self._show_playing)
        self._player.waiting.connect(self._show_waiting)
        self._show_playing(self._player.playing)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In large type, the captions give way."""
        roomy = self.width() > 4.4 * self._count_width
        self.count.setFixedWidth(self._count_width if roomy else self.width() // 5)
        for caption in self._captions:
            caption.setVisible(roomy)
        self._show_waiting("")

    def _button(self, name: str, help: str) -> QToolButton:
        button = QToolButton()
        button.setIcon(self._icons[name])
        button.setIconSize(QSize(1, 1) * max(self.fontMetrics().height(), 16))
        tip(button, help, name)
        return button

    def toggle(self) -> None:
        self._player.set_playing(not self._player.playing)

    def move_by(self, steps: int) -> None:
        if frame := self._player.frame:
            self._player.seek(0 if frame.at_end and steps > 0 else max(frame.step + steps, 0))

    def _show_playing(self, playing: bool) -> None:
        self.play.setIcon(self._icons["pause" if playing else "play"])
        self.play.setAccessibleName("pause" if playing else "play")

    def _show_waiting(self, doing: str) -> None:
        if doing:
            self.count.setText(doing)
        elif self._player.frame:
            self.set_frame(self._player.frame)

    def set_frame(self, frame: Frame) -> None:
        done = f"{frame.step:,} of {frame.length:,}"
        whole = f"{done} {self._draft.workload.step_name}"
        fits = self.fontMetrics().horizontalAdvance(whole) <= self.count.width()
        self.count.setText(whole if fits else done)
        if not self.position.isSliderDown():
            self.position.blockSignals(True)
            self.position.setRange(0, min(frame.length, 2**31 - 1))
            self.position.setPageStep(max(1, self.position.maximum() // 20))
            self.position.setValue(min(frame.step, 2**31 - 1))
            self.position.blockSignals(False)
        if (listed := (frame.using, frame.refusals, self._draft.using)) != self._listed:
            self._listed = listed
            self._list_implementations(frame)

    def _list_implementations(self, frame: Frame) -> None:
        workload, picker = self._draft.workload, self.using
        running = workload.implementation(frame.using)
        auto = f"auto: {running.device.upper()} {running.name}"
        auto = auto if frame.refusals else f"{running.name}, while compiling"
        picker.clear()
        picker.addItem("auto" if self._draft.using else auto, None)
        for row, each in enumerate(workload.implementations, 1):
            refusal = frame.refusals.get(each.name)
            picker.addItem(f"{each.device.upper()} {each.name}", each.name)
            picker.setItemData(row, refusal or each.idea, Qt.ItemDataRole.ToolTipRole)
            if refusal:
                picker.setItemData(row, 0, Qt.ItemDataRole.UserRole - 1)  # the item's flags
        picker.setCurrentIndex(max(picker.findData(self._draft.using), 0))
        tip(picker, running.idea)
