"""Seeded random moves. MONKEY_MOVES=5000 makes the long run, and MONKEY_SEED another one."""

import gc
import logging
import os
import random
import time

import psutil
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox

import resources
from app import workloads
from app.ui.fields import ChoiceField, NumberField, ToggleField
from app.ui.table_dialog import TableDialog
from app.ui.timing.panel import PAGES

MOVES = int(os.environ.get("MONKEY_MOVES", 150))
TYPED = ("0", "1", "2", "3", "7", "-1", "0.5", "1e99", "nan", "inf", "", "auto", "x", "2,3")
MENUS = ("Undo", "Undo", "Redo", "Play or pause", "Step", "Step back", "Restart")
RARE_MENUS = ("Picture fills the window", "Copy as command", "Copy picture", "Dark colours")


class Monkey:
    def __init__(self, hands, seed):
        self.window, self.qtbot, self.random = hands.window, hands.qtbot, random.Random(seed)
        self.files = sorted(
            path for path in (resources.FOLDER / "samples").iterdir() if path.is_file()
        )

    def move(self):
        weights = {
            self.set_something: 40, self.use_menu: 20, self.point: 12, self.press_in_view: 6,
            self.choose_preset: 6, self.switch_tab: 6, self.scrub: 5, self.run_on: 3, self.open: 2,
            self.turn_page: 2, self.try_lesson: 1,
        }  # fmt: skip
        self.random.choices(list(weights), list(weights.values()))[0](self.window.tab)

    def activate(self, picker):
        if picker.count():
            picker.setCurrentIndex(self.random.randrange(picker.count()))
            picker.textActivated.emit(picker.currentText())
            picker.activated.emit(picker.currentIndex())

    def set_something(self, tab):
        tab.form.more.setChecked(True)
        field = self.random.choice([f for f in tab.form.fields.values() if not f.isHidden()])
        if isinstance(field, NumberField) and self.random.random() < 0.8:
            field.slider.setValue(round(self.random.random() * 0.6 * field.slider.maximum()))
        elif isinstance(field, NumberField):
            field.box.selectAll()
            self.qtbot.keyClick(field.box, Qt.Key.Key_Delete)
            self.qtbot.keyClicks(field.box, self.random.choice(TYPED) + "\r")
        elif isinstance(field, ChoiceField):
            self.activate(field.picker)
        elif isinstance(field, ToggleField):
            field.check.click()

    def use_menu(self, tab):
        text = self.random.choice(MENUS if self.random.random() < 0.9 else RARE_MENUS)
        self.window.menus.actions[text].trigger()

    def point(self, tab):
        if plots := [plot for plot in tab.pictures() if not tab.panel.isAncestorOf(plot)]:
            plot = self.random.choice(plots)
            place = QPoint(
                self.random.randrange(plot.width()), self.random.randrange(plot.height())
            )
            self.qtbot.mouseMove(plot.viewport(), place)
            self.qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
            keys = Qt.Key.Key_Plus, Qt.Key.Key_Minus, Qt.Key.Key_Home, Qt.Key.Key_Right
            self.qtbot.keyClick(plot, self.random.choice(keys))

    def press_in_view(self, tab):
        widgets = [*tab.view.findChildren(QAbstractButton), *tab.view.findChildren(QComboBox)]
        if widgets := [each for each in widgets if each.isVisible() and each.isEnabled()]:
            widget = self.random.choice(widgets)
            self.activate(widget) if isinstance(widget, QComboBox) else widget.click()

    def choose_preset(self, tab):
        self.activate(tab.form.presets)

    def switch_tab(self, tab):
        self.window.pick_tab(self.random.choice(list(workloads.TITLES)))

    def turn_page(self, tab):
        tab.panel.tabs.setCurrentIndex(self.random.randrange(tab.panel.tabs.count()))

    def try_lesson(self, tab):
        self.random.choice(tab.guide.buttons).click()

    def scrub(self, tab):
        tab.transport.position.setValue(self.random.randint(0, tab.transport.position.maximum()))

    def run_on(self, tab):
        self.activate(tab.transport.using)

    def open(self, tab):
        self.window.documents.open(self.random.choice(self.files))


def resting_memory(hands):
    """The process's size, and its count of widgets, with every tab back on its first preset."""
    for reading in hands.window.findChildren(TableDialog):
        reading.reject()  # or its file would arrive later, and bring its tab to the front
    for name in workloads.TITLES:
        tab = hands.window.show_tab(name)
        for page in (*PAGES, "Bars"):
            tab.panel.open_page(page)
        tab.draft.using = None
        tab.draft.play(tab.draft.workload.preset())
        tab.player.set_playing(False)
        hands.until(lambda tab=tab: tab.player.idle)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    return psutil.Process().memory_info().rss, len(QApplication.allWidgets())


@pytest.mark.timeout(300 + MOVES)
def test_random_moves_meet_no_fault_hang_or_leak(open_tab, caplog):
    hands = open_tab("ransac", timing=True)
    monkey, sizes = Monkey(hands, int(os.environ.get("MONKEY_SEED", 1))), []
    for count in range(1, MOVES + 1):
        monkey.move()
        if dialog := QApplication.activeModalWidget():
            dialog.close()
        tab, patience = (
            hands.window.tab,
            time.monotonic() + monkey.random.choice((0, 0, 0.02, 0.06)),
        )
        hands.qtbot.wait(1)
        while not tab.player.idle and time.monotonic() < patience:
            hands.qtbot.wait(1)
        gc.collect(0)
        if count in (MOVES // 2, MOVES):
            sizes.append(resting_memory(hands))
    print(f"{MOVES} moves; bytes and widgets halfway and at the end: {sizes}")
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR], caplog.text
    (half_bytes, half_widgets), (end_bytes, end_widgets) = sizes
    assert end_widgets <= half_widgets + 100
    assert end_bytes <= 1.15 * half_bytes + 250e6  # room for code that is first compiled late
