"""Reading, comparing and editing kernels."""

import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QMessageBox

from app import workloads
from app.timing import kernels, tasks
from app.timing.kept import Kept
from app.timing.request import YOUR_KERNEL
from app.ui import theme
from app.ui.timing.editor import Editor
from gpu import compiler
from gpu.errors import GpuError
from tests.panel.support import activate, rows, settle, until

INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
RIGHT = f"{INDEX} if (i < count) target[i] = source[i];"


def write_body(qtbot, page, body):
    """Type into the exercise's empty body. Returns the line that it went on."""
    cursor = page.draft.textCursor()
    cursor.setPosition(page.draft.toPlainText().rindex("}"))
    page.draft.setTextCursor(cursor)
    qtbot.keyClicks(page.draft, body)
    return page.draft.textCursor().blockNumber() + 1


@pytest.fixture
def editor(lab, qtbot):
    made = Editor()
    qtbot.addWidget(made)
    return made


def test_a_difference_marks_what_was_added_and_dropped(editor):
    editor.show_difference("a\nb\nc", "a\nx\ny\nc", "cuda")
    assert editor.toPlainText() == "a\nb\nx\ny\nc"
    assert [editor.margin(line)[0] for line in range(1, 6)] == ["1 ", "−", "2+", "3+", "4 "]


def test_a_comment_keeps_its_colour_over_several_lines(editor):
    editor.show_source("/* one\nfloat two\n*/\nfloat three;", "cuda")

    def colour(line):
        formats = editor.document().findBlockByNumber(line).layout().formats()
        return formats[0].format.foreground().color().name()

    until(lambda: editor.document().lastBlock().layout().formats())
    assert (colour(1), colour(3)) == (theme.current().muted, theme.current().blue)


def test_return_and_tab_indent_and_escape_frees_the_tab_key(editor, qtbot):
    editor.show_source("if (a) {", "cuda", editable=True)
    editor.moveCursor(QTextCursor.MoveOperation.End)
    for key in (Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_B, Qt.Key.Key_Backtab):
        qtbot.keyClick(editor, key)
    assert editor.toPlainText() == "if (a) {\n  b"
    qtbot.keyClick(editor, Qt.Key.Key_Escape)
    assert editor.tabChangesFocus()


def test_the_page_follows_the_live_run_and_compares_with_the_kernel_before(open_panel, tensor):
    *_, before, last = filter(kernels.editable, tensor.implementations)
    panel = open_panel(tensor, active=False)
    page = panel.open_page("Code")
    assert not page.copy.isEnabled()
    panel.set_using(last.name)
    assert page.reader.toPlainText() == kernels.source_of(last)
    assert page.difference.text() == f"Difference from {before.name}"
    page.difference.click()
    assert set(page.reader.signs.values()) == {"+", "−"}
    page.copy.click()
    assert panel.kept().kernel == kernels.copy_of(tensor, last.name)


@pytest.mark.parametrize("name", workloads.TITLES)
def test_every_source_can_be_read_with_the_headers_that_it_includes(open_panel, name):
    workload = workloads.load(name)
    page = open_panel(workload, active=False).open_page("Code")
    for each in workload.implementations:
        activate(page.picker, each.name)
        text = page.reader.toPlainText()
        assert text == kernels.source_of(each) != ""
        for header in re.findall(r'#include "(.+)"', text):
            index = page.file.findText(f"/{header}", Qt.MatchFlag.MatchEndsWith)
            activate(page.file, page.file.itemData(index))
            assert "#pragma once" in page.reader.toPlainText()


def test_compiler_errors_show_at_their_lines_while_typing(measured, qtbot, own_home):
    try:
        compiler.version()
    except GpuError as error:
        pytest.skip(str(error))
    page = measured.open_page("Code")
    page.exercise.click()
    with qtbot.waitSignal(measured.edited):
        line = write_body(qtbot, page, "target[0] = nonsense;")
    until(lambda: page.draft.signs)
    assert page.draft.signs == {line: "!"}
    assert f'Line {line} error: identifier "nonsense"' in page.tools.outcome.toPlainText()
    assert "nonsense" in next((own_home / "kernels").iterdir()).read_text()

    page.draft.undo()
    page.tools.run.click()
    settle(measured)
    assert (page.draft.signs, measured.notes.check.outcome) == ({}, "compiled")


def test_a_restored_kernel_waits_for_a_click(measured, tensor, own_home):
    kernel = kernels.skeleton(tensor).but(source="// mine", block=(16, 2))
    measured.restore(Kept(kernel=kernel))
    page = measured.open_page("Code")
    measured.schedule.measure_again()
    settle(measured)
    assert (page.draft.toPlainText(), page.tools.fields["block"].text()) == ("// mine", "16,2")
    assert measured.notes.check is None
    assert not (own_home / "kernels").exists()


def test_a_bad_grid_is_named_and_nothing_runs(open_panel, tensor, qtbot):
    panel = open_panel(tensor, active=False)
    page = panel.open_page("Code")
    page.exercise.click()
    qtbot.keyClicks(page.tools.fields["grid"], "8,x")
    page.tools.run.click()
    assert '"8,x" is not a grid' in page.tools.problem.text()
    assert not panel.schedule.kernel_is_running
    qtbot.keyClick(page.tools.fields["grid"], Qt.Key.Key_Backspace)
    qtbot.keyClicks(page.tools.fields["grid"], "2\r")
    assert panel.kept().kernel.grid == (8, 2)


def test_changes_are_not_discarded_without_asking(open_panel, tensor, qtbot, monkeypatch):
    panel = open_panel(tensor, active=False)
    page = panel.open_page("Code")
    page.exercise.click()
    write_body(qtbot, page, "// mine")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    activate(page.picker, tensor.exercise)
    page.copy.click()
    assert "// mine" in panel.kept().kernel.source
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    activate(page.picker, YOUR_KERNEL)
    page.tools.discard.click()
    assert panel.kept().kernel is None


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (f"{INDEX} if (i < count) target[i] = 0;", "wrong"),
        ("target[(1ll << 40) + count] = 1;", "crashed"),
        ("while (*(volatile unsigned*)source != 7) {}", "hung"),
    ],
)
def test_a_bad_kernel_costs_a_message_and_the_next_gets_its_bar(
    open_panel, tensor, qtbot, monkeypatch, body, outcome
):
    panel = open_panel(tensor, active=False)
    page = panel.open_page("Code")
    page.exercise.click()
    write_body(qtbot, page, body)
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "KERNEL_PATIENCE_SECONDS", 3 if outcome == "hung" else 30)
        page.tools.run.click()
        settle(panel)
    assert panel.notes.check.outcome == outcome
    assert panel.notes.check.sentence in page.tools.outcome.toPlainText()
    assert body in page.draft.toPlainText()

    page.draft.undo()
    write_body(qtbot, page, RIGHT)
    page.tools.run.click()
    settle(panel)
    assert "Your kernel is right" in page.tools.outcome.toPlainText()
    assert next(row for row in rows(panel) if row.using == YOUR_KERNEL).timed


@pytest.mark.gpu
def test_a_right_kernels_bar_follows_the_sliders(open_panel, tensor, qtbot):
    panel = open_panel(tensor)
    page = panel.open_page("Code")
    page.exercise.click()
    write_body(qtbot, page, RIGHT)
    page.tools.run.click()
    until(lambda: panel.notes.proven)
    panel.set_setup(panel.notes.setup.with_values(width=9))
    until(lambda: "kernel" in panel.notes.finished)
    assert panel.notes.report.settings["width"] == 9
    assert panel.notes.report.result(YOUR_KERNEL).total_s > 0
