"""The window from the keyboard alone, and as a screen reader meets it."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialogButtonBox,
    QLineEdit,
    QSlider,
    QTabBar,
    QWidget,
)

from app import workloads
from app.ui.labels import Caption
from app.ui.plot import Plot
from app.ui.timing.panel import PAGES

CONTROLS = QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QSlider, QTabBar
Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def press(qtbot):
    return lambda *key: qtbot.keyClick(QApplication.focusWidget(), *key)


def activate(hands, window):
    window.activateWindow()
    hands.until(window.isActiveWindow)


def tab_round(press):
    """The widgets that Tab visits, until it is back. A text's links take a press each."""
    met = [QApplication.focusWidget()]
    for _ in range(200):
        press(Key.Key_Tab)
        if (now := QApplication.focusWidget()) is met[0] and len(met) > 1:
            return met
        if now is not met[-1]:
            met.append(now)
    raise AssertionError(f"The focus is trapped in {met[-1]}.")


def check_controls(window, press):
    met = tab_round(press)
    for widget in window.findChildren(QWidget):
        is_part = isinstance(widget.parent(), CONTROLS)
        if widget.isVisible() and widget.isEnabled() and not is_part:
            assert widget in met or not isinstance(widget, (*CONTROLS, Plot)), widget
    for widget in met:
        spoken = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
        name = widget.accessibleName() or (isinstance(widget, QAbstractButton) and spoken)
        assert name, widget
        if isinstance(widget, CONTROLS) and not isinstance(widget.parent(), QDialogButtonBox):
            assert widget.toolTip(), name
    return met


@pytest.mark.parametrize("name", workloads.TITLES)
def test_tab_reaches_every_control_in_order_and_each_has_a_name_and_a_tip(name, open_tab, press):
    hands = open_tab(name)
    tab = hands.tab
    hands.finish()
    tab.form.more.setChecked(True)
    activate(hands, hands.window)
    hands.window.bar.setFocus()
    parts = tab.pages, tab.transport, tab.view, tab.panel
    met = check_controls(hands.window, press)[1:]
    places = [next(at for at, part in enumerate(parts) if part.isAncestorOf(each)) for each in met]
    assert places == sorted(places) and set(places) == {0, 1, 2, 3}


def test_an_enlarged_picture_brings_its_caption_and_goes_back_to_its_turn(open_tab, press):
    hands = open_tab("mlp")
    activate(hands, hands.window)
    hands.tab.picture_titled("Activations").setFocus()
    before = tab_round(press)
    press(Key.Key_F)
    assert len(hands.tab.pictures()) == 1 and hands.tab.findChild(Caption).isVisible()
    press(Key.Key_Escape)
    assert tab_round(press) == before


def test_the_focus_always_shows(open_tab, press):
    hands = open_tab("mlp")
    activate(hands, hands.window)
    for widget in tab_round(press):
        if widget.accessibleName() != "Timing bars":  # which mark a row, and have none yet
            focused = widget.grab().toImage()
            press(Key.Key_Tab)
            assert widget.grab().toImage() != focused, widget.accessibleName()
        else:
            press(Key.Key_Tab)


def test_the_guide_the_timing_pages_and_the_dialogs_need_no_mouse(open_tab, press):
    hands = open_tab("matrix")
    window = hands.window
    activate(hands, window)
    press(Key.Key_F1)
    check_controls(window, press)
    press(Key.Key_Tab)
    press(Key.Key_Space)
    assert hands.tab.notice.isVisible()
    hands.settle()
    for number, page in enumerate(PAGES):
        press(Key(Key.Key_1 + number), Qt.KeyboardModifier.AltModifier)
        assert hands.tab.panel.tabs.tabText(hands.tab.panel.tabs.currentIndex()) == page
        check_controls(window, press)
    press(Key.Key_E, CONTROL)
    dialog = QApplication.activeModalWidget()
    activate(hands, dialog)
    check_controls(dialog, press)
    press(Key.Key_Escape)
    assert QApplication.activeModalWidget() is None


def test_escape_and_tab_leave_the_editor(open_tab, press):
    hands = open_tab("ransac")
    activate(hands, hands.window)
    page = hands.tab.panel.open_page("Code")
    page.exercise.setFocus()
    press(Key.Key_Space)
    press(Key.Key_Tab)
    assert page.draft.hasFocus()
    press(Key.Key_Escape)
    press(Key.Key_Tab)
    assert page.picker.hasFocus()
    press(Key.Key_Backtab)
    press(Key.Key_Escape)
    press(Key.Key_Backtab)
    assert hands.tab.panel.tabs.hasFocus()


def test_the_copy_key_takes_selected_code_and_otherwise_the_picture(open_tab, press):
    hands = open_tab("ransac")
    activate(hands, hands.window)
    reader = hands.tab.panel.open_page("Code").reader
    reader.setFocus()
    press(Key.Key_A, CONTROL)
    press(Key.Key_C, CONTROL)
    assert QApplication.clipboard().text() == reader.toPlainText() != ""
    press(Key.Key_Tab)
    press(Key.Key_C, CONTROL)
    assert not QApplication.clipboard().image().isNull()
