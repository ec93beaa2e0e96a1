"""Opening data in the window, as a user does."""

import threading
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QWidget

import resources
from app.files import progress, reading
from app.ui.table_dialog import TableDialog, load_data
from tests.files.messy import cells_of

SAMPLES = resources.FOLDER / "samples"
RAIN = Path(__file__).parent / "data" / "rain.ods"
DOUBTFUL = 'day,price,y\n03/04/2025,"1,234",1\n05/04/2025,"2,500",oops\n06/04/2025,"3,125",3\n'


class Opener:
    def __init__(self, qtbot):
        self.qtbot, self.parent = qtbot, QWidget()
        self.done, self.failed = [], []
        qtbot.addWidget(self.parent)
        self.parent.show()

    def load(self, source, **keywords):
        kinds = ("table", "picture")
        load_data(self.parent, source, kinds, self.done.append, self.failed.append, **keywords)
        self.dialog = self.parent.findChildren(TableDialog)[-1]

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def preview(self, source, **keywords):
        self.load(source, **keywords)
        self.wait(lambda: self.dialog.preview)
        return self.dialog.preview

    def click(self, button):
        self.wait(button.isEnabled)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def cancel(self):
        self.click(self.dialog.buttons.button(QDialogButtonBox.StandardButton.Cancel))

    def open(self):
        self.click(self.dialog.open_button)
        return self.done.pop()


@pytest.fixture
def opener(qtbot):
    return Opener(qtbot)


@pytest.fixture
def endless(monkeypatch):
    """A read that stays half done until it is cancelled."""

    def read(*_):
        while not threading.Event().wait(0.005):
            progress.report(0.5)

    monkeypatch.setattr(reading, "read", read)


def readers():
    return [thread for thread in threading.enumerate() if thread.name.startswith("read_")]


def shown(view):
    model = view.model()
    rows, columns = range(model.rowCount()), range(model.columnCount())
    return [[model.index(row, column).data() for column in columns] for row in rows]


@pytest.mark.parametrize(("name", "review"), [("speeds.csv", False), ("picture.png", True)])
def test_a_picture_or_a_clear_table_needs_no_click(opener, name, review):
    opener.load(SAMPLES / name, review=review)
    opener.wait(lambda: opener.done)
    assert (opener.done[0].origin.name, opener.failed, readers()) == (name, [], [])


def test_a_file_that_cannot_be_read_gives_one_message(opener, tmp_path):
    opener.load(tmp_path / "absent.csv")
    opener.wait(lambda: opener.failed)
    assert "absent.csv: No such file" in opener.failed[0]


def test_each_doubt_shows_with_the_control_that_settles_it(opener):
    preview = opener.preview(DOUBTFUL)
    assert preview.problem.text().endswith("2025-04-03 or 2025-03-04. Choose the date order.")
    assert opener.dialog.focusWidget() is preview.choices["date_order"]
    assert not opener.dialog.open_button.isEnabled()
    preview.choices["date_order"].setCurrentText("month first")
    opener.wait(lambda: "Choose the decimal mark" in preview.problem.text())
    opener.qtbot.keyClick(preview.choices["decimal"], Qt.Key.Key_Down)
    opener.wait(lambda: not preview.problem.text())
    assert shown(preview.understood)[0] == ["2025-03-04", "1234", "1"]
    assert shown(preview.gaps) == [["2025-05-04", "2500", "oops"]]
    assert preview.gaps.model().headerData(0, Qt.Orientation.Vertical, 0) == "2"
    assert opener.open().origin.flags == ("--decimal", "point", "--date-order", "mdy")


def test_leaving_a_column_out_removes_its_doubt(opener):
    preview = opener.preview(DOUBTFUL)
    for row in (0, 1):
        preview.columns.setCurrentRow(row)
        opener.qtbot.keyClick(preview.columns, Qt.Key.Key_Space)
    table = opener.open()
    assert [cells_of(column) for column in table.columns] == [[1, None, 3]]
    assert table.origin.flags == ("--keep-columns", "y")


def test_the_header_row_and_the_separator_can_be_changed(opener):
    preview = opener.preview("10;20\n1,5;2\n3,5;4\n", review=True)
    assert preview.choices["separator"].currentText() == "auto (semicolon)"
    assert preview.choices["header_row"].currentText() == "auto (none)"
    preview.choices["header_row"].setCurrentText("1: 10 20")
    opener.wait(lambda: shown(preview.understood) == [["1.5", "2"], ["3.5", "4"]])
    preview.choices["separator"].setCurrentText("comma")
    opener.wait(lambda: shown(preview.written)[1] == ["1", "5;2"])


def test_a_second_look_starts_from_the_first_one_s_choices(opener):
    flags = ("--header-row", "1", "--decimal", "comma", "--keep-columns", "price")
    preview = opener.preview(DOUBTFUL, review=True, flags=flags)
    assert preview.choices["decimal"].currentText() == "comma: 1.234,5"
    assert opener.open().origin.flags == flags


def test_a_sheet_with_no_table_can_be_left_again(opener):
    preview = opener.preview(RAIN, review=True)
    assert "Total" in preview.notes.text()
    preview.choices["sheet"].setCurrentText("About")
    opener.wait(lambda: "Choose the sheet" in preview.problem.text())
    assert shown(preview.pages.currentWidget()) == [["Made for the tests"]]
    preview.choices["sheet"].setCurrentText("Rain")
    assert opener.open().rows == 4


def test_a_long_read_shows_its_progress_and_can_be_cancelled(opener, endless):
    opener.load(RAIN)
    opener.wait(lambda: opener.dialog.isVisible() and opener.dialog.bar.value() == 50)
    opener.cancel()
    opener.wait(lambda: not readers() and not opener.parent.findChildren(TableDialog))
    assert opener.done == opener.failed == []


def test_closing_the_window_leaves_no_thread(opener, endless):
    opener.load(RAIN)
    assert readers()
    opener.parent.close()
    assert readers() == opener.done == opener.failed == []


def test_of_two_files_the_later_wins(opener):
    opener.load(SAMPLES / "houses.csv")
    opener.load(SAMPLES / "speeds.csv")
    opener.wait(lambda: opener.done and not opener.parent.findChildren(TableDialog))
    assert [table.origin.name for table in opener.done] == ["speeds.csv"]
