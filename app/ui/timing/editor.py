"""Highlighted source with numbered lines, to read, to compare or to edit."""

import difflib
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String
from PySide6.QtCore import QRect, QRectF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from app.ui import theme

INDENT = "  "  # as in the kernels
REST_MS = 400  # after the last key, before the whole text is read again
LEXERS = {name: get_lexer_by_name(name, stripnl=False) for name in ("cuda", "python")}
INKS = (  # the theme's colour for each kind of token. The first that fits counts.
    (Comment.Preproc, "purple"),
    (Comment, "muted"),
    (String.Doc, "muted"),
    (String, "green"),
    (Keyword.Type, "blue"),
    (Keyword, "purple"),
    (Name.Builtin, "green"),
    (Name.Function, "blue"),
    (Name.Decorator, "blue"),
    (Number, "red"),
)
Spans = list[tuple[int, int, str]]  # start, length and ink, within a line


@cache
def _ink(token: Any) -> str | None:
    return next((ink for kind, ink in INKS if token in kind), None)


@lru_cache(maxsize=16)
def _spans_by_line(language: str, text: str) -> dict[str, Spans]:
    found: dict[str, Spans] = {}
    line = ""
    spans: Spans = []
    for token, value in LEXERS[language].get_tokens(text):
        for index, piece in enumerate(value.split("\n")):
            if index:
                found[line], line, spans = spans, "", []
            if ink := _ink(token):
                spans.append((len(line), len(piece), ink))
            line += piece
    return found


class Highlighter(QSyntaxHighlighter):
    """Qt asks line by line, but a comment or a docstring can span lines. So `study` reads whole
    texts, and only a line that it has not met is read alone."""

    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._colours = {ink: QColor(getattr(theme.current(), ink)) for _, ink in INKS}
        self._language = "cuda"
        self._known: dict[str, Spans] = {}

    def study(self, language: str, *texts: str) -> None:
        self._language, self._known = language, {}
        for text in texts:
            self._known |= _spans_by_line(language, text)

    def highlightBlock(self, text: str) -> None:
        known = self._known if text in self._known else _spans_by_line(self._language, text)
        for start, length, ink in known.get(text, []):
            self.setFormat(start, length, self._colours[ink])


class Gutter(QWidget):
    def __init__(self, editor: "Editor") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        editor = self._editor
        block = editor.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setFont(editor.font())
            while block.isValid():
                place = editor.blockBoundingGeometry(block).translated(editor.contentOffset())
                if place.top() > event.rect().bottom():
                    break
                text, colour = editor.margin(block.blockNumber() + 1)
                painter.setPen(colour)
                area = QRectF(0, place.top(), self.width() - 6, place.height())
                painter.drawText(area, Qt.AlignmentFlag.AlignRight, text)
                block = block.next()


class Editor(QPlainTextEdit):
    """While it can be edited, Tab indents, and Escape lets the next Tab move the focus on."""

    def __init__(self) -> None:
        super().__init__()
        self.setFont(theme.font(0.95, mono=True))
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance(INDENT))
        self.setAccessibleName("Source code")
        self.signs: dict[int, str] = {}  # by line, from 1: + for added, − for removed, ! for wrong
        self._numbers: list[str] | None = None  # in a difference: of the lines in the new text
        self._highlighter, self._gutter = Highlighter(self.document()), Gutter(self)
        self._gutter_width = self.fontMetrics().horizontalAdvance("+0000") + 8
        self.setViewportMargins(self._gutter_width, 0, 0, 0)
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._highlight_again)
        self.updateRequest.connect(self._update_gutter)

    def show_source(self, text: str, language: str, *, editable: bool = False) -> None:
        self._highlighter.study(language, text)
        self._load(text, None, editable)

    def show_difference(self, old: str, new: str, language: str) -> None:
        """All of `new`, with the lines that it adds to `old`, and those that it drops, marked."""
        before, after = old.splitlines(), new.splitlines()
        rows: list[tuple[str, str, str]] = []
        matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
        for change, old_start, old_stop, start, stop in matcher.get_opcodes():
            if change != "equal":
                rows += [("−", "", line) for line in before[old_start:old_stop]]
            sign = "" if change == "equal" else "+"
            rows += [(sign, str(index + 1), after[index]) for index in range(start, stop)]
        self._highlighter.study(language, old, new)
        self._load("\n".join(row[2] for row in rows), [row[1] for row in rows], False)
        self.mark({line: row[0] for line, row in enumerate(rows, 1) if row[0]})

    def mark(self, signs: Mapping[int, str]) -> None:
        self.signs = dict(signs)
        selections = []
        for line, sign in signs.items():
            block = self.document().findBlockByNumber(line - 1)
            if block.isValid():
                selection: Any = QTextEdit.ExtraSelection()
                selection.cursor = QTextCursor(block)
                selection.format.setBackground(theme.faded(_colour_of(sign), 0.15))
                selection.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
                selections.append(selection)
        self.setExtraSelections(selections)
        self._gutter.update()

    def go_to(self, line: int) -> None:
        last = self.document().blockCount()
        self.setTextCursor(QTextCursor(self.document().findBlockByNumber(min(line, last) - 1)))
        self.centerCursor()

    def margin(self, line: int) -> tuple[str, QColor]:
        """What the gutter shows beside a line."""
        number = self._numbers[line - 1] if self._numbers else str(line)
        if sign := self.signs.get(line):
            return f"{number}{sign}", QColor(_colour_of(sign))
        return f"{number} ", theme.faded(theme.current().muted, 0.7)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if self.isReadOnly():
            super().keyPressEvent(event)
            return
        self.setTabChangesFocus(
            key == Qt.Key.Key_Escape or (key == Qt.Key.Key_Shift and self.tabChangesFocus())
        )
        self._rest.start()
        if key == Qt.Key.Key_Backtab or (
            key == Qt.Key.Key_Tab and self.textCursor().hasSelection()
        ):
            self._shift_lines(inwards=key == Qt.Key.Key_Tab)
        elif key == Qt.Key.Key_Tab and plain:
            self.insertPlainText(INDENT)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and plain:
            cursor = self.textCursor()
            line = cursor.block().text()[: cursor.positionInBlock()]
            depth = line[: len(line) - len(line.lstrip())]
            self.insertPlainText(f"\n{depth}{INDENT if line.rstrip().endswith('{') else ''}")
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        area = self.contentsRect()
        self._gutter.setGeometry(QRect(area.left(), area.top(), self._gutter_width, area.height()))

    def _load(self, text: str, numbers: list[str] | None, editable: bool) -> None:
        self._numbers = numbers
        self.setReadOnly(not editable)
        self.setAcceptDrops(False)  # a dropped file is the window's
        self.setTabChangesFocus(not editable)
        self.setAccessibleDescription("Press Escape and then Tab to leave it." if editable else "")
        if not editable:
            flag = Qt.TextInteractionFlag
            self.setTextInteractionFlags(flag.TextSelectableByMouse | flag.TextSelectableByKeyboard)
        self.setPlainText(text)
        self.mark({})

    def _shift_lines(self, *, inwards: bool) -> None:
        cursor, document = self.textCursor(), self.document()
        first = document.findBlock(cursor.selectionStart()).blockNumber()
        last = document.findBlock(max(cursor.selectionEnd() - 1, cursor.selectionStart()))
        cursor.beginEditBlock()
        for number in range(first, last.blockNumber() + 1):
            line = QTextCursor(document.findBlockByNumber(number))
            if inwards:
                line.insertText(INDENT)
            else:
                start = line.block().text()[: len(INDENT)]
                for _ in range(len(start) - len(start.lstrip())):
                    line.deleteChar()
        cursor.endEditBlock()

    def _highlight_again(self) -> None:
        if not self.isReadOnly():
            self._highlighter.study("cuda", self.toPlainText())
            self._highlighter.rehighlight()

    def _update_gutter(self) -> None:
        self._gutter.update()


def _colour_of(sign: str) -> str:
    return theme.current().green if sign == "+" else theme.current().red
