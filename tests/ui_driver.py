"""Fixtures that open the real window, and work it as a user would."""

import gc
import math

import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

PATIENCE = 120_000  # milliseconds: a first run compiles


class Hands:
    """One tab of an open window. Each move waits for its picture."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self._name = qtbot, window, window.name

    tab = property(lambda self: self.window.tab_of(self._name))
    view = property(lambda self: self.tab.view)
    frame = property(lambda self: self.tab.player.frame)
    snapshot = property(lambda self: self.frame.snapshot)
    error = property(lambda self: self.tab.error.message.text())

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def settle(self):
        """Pause, and wait until all that was asked for is drawn."""
        self.tab.player.set_playing(False)
        self.until(lambda: self.tab.player.idle)
        QApplication.processEvents()

    def seek(self, step):
        self.settle()
        self.tab.player.seek(step)
        self.settle()

    def finish(self):
        self.seek(math.inf)

    def field(self, name):
        if self.tab.form.fields[name].isHidden():
            self.tab.form.more.setChecked(True)
        assert not self.tab.form.fields[name].isHidden(), f"{name} is not offered"
        return self.tab.form.fields[name]

    def type_into(self, name, text):
        box = self.field(name).box
        box.selectAll()
        self.qtbot.keyClicks(box, str(text))
        self.qtbot.keyClick(box, Qt.Key.Key_Return)
        self.settle()

    def slide(self, name, share):
        slider = self.field(name).slider
        slider.setValue(round(share * slider.maximum()))
        self.settle()

    def tick(self, name, on=True):
        if self.field(name).check.isChecked() != on:
            self.field(name).check.click()
        self.settle()

    def pick(self, name, value):
        picker = self.field(name).picker
        self._activate(picker, picker.findData(value))

    def preset(self, name):
        self._activate(self.tab.form.presets, self.tab.form.presets.findText(name))

    def run_on(self, using):
        self._activate(self.tab.transport.using, self.tab.transport.using.findData(using))

    def _activate(self, picker, index):
        assert index >= 0, "there is no such entry"
        picker.setCurrentIndex(index)
        picker.textActivated.emit(picker.currentText())
        picker.activated.emit(index)
        self.settle()

    def open(self, path, slot=None):
        before = self.window.tab.draft.setup
        self.window.documents.open(path, slot)
        self.until(lambda: self.window.tab.draft.setup is not before or self.error)
        self._name = self.window.name
        self.settle()

    def menu(self, text):
        self.window.menus.actions[text].trigger()

    def hover(self, plot, x, y):
        """Move the pointer to a place among a plot's data. In a heatmap, x is the column."""
        place = QPointF(self._place(plot, x, y))
        buttons = Qt.MouseButton.NoButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        event = QMouseEvent(QEvent.Type.MouseMove, place, plot.mapToGlobal(place), *buttons)
        QApplication.sendEvent(plot.viewport(), event)
        self.settle()

    def click(self, plot, x, y):
        place = self._place(plot, x, y)
        self.qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
        self.settle()

    def edit_cell(self, heatmap, row, column, text):
        place = self._place(heatmap, column, row)
        self.qtbot.mouseDClick(heatmap.viewport(), Qt.MouseButton.LeftButton, pos=place)
        self.qtbot.keyClicks(heatmap.editor, str(text))
        self.qtbot.keyClick(heatmap.editor, Qt.Key.Key_Return)
        self.settle()

    def _place(self, plot, x, y):
        plot.grab()  # a plot lays itself out as it draws
        return plot.mapFromScene(plot.box.mapViewToScene(QPointF(x, y)))

    def screenshot(self, path):
        for _ in range(3):
            self.window.grab()
            QApplication.processEvents()
        self.window.grab().save(str(path))


@pytest.fixture
def open_tab(qtbot, own_home):
    """`open_tab("mlp")` gives `Hands` on a paused tab. With `timing=True`, it measures too."""
    from app.ui.window import Window

    windows = []

    def open_it(name, *, timing=False, colours=None, size=(1366, 768)):
        window = Window(name, timing=timing)
        windows.append(window)
        if colours:
            window.set_look(colours, 1.0)
        window.resize(*size)
        window.show()
        hands = Hands(qtbot, window)
        hands.settle()
        return hands

    gc.disable()  # as the program does: Qt's objects must not be collected on a worker thread
    yield open_it
    for window in windows:
        window.close()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()
