"""The figures under RANSAC's pictures, and the boxes for reading the curve and picking a row."""

import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QVBoxLayout,
)

from app.core.numerals import figure, typeset
from app.core.setup import Action
from app.core.wording import counted
from app.ui import theme
from app.ui.fields import flat_button
from app.ui.labels import Line, Prose, label, tip
from app.ui.view import GAP
from app.workloads.ransac.problem import FORCE
from app.workloads.ransac.snapshot import Picture, Point, PointInRow, ReadOff, Snapshot

QUESTIONS = {"y at x =": "x", "x at y =": "y", "row": None}
HINT = "Click a point for its row and residual."


class Card(QFrame):
    acted = Signal(object)
    question_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._picture: Picture | None = None
        self._point: Point | None = None
        self.count, self.share = label(), Line(role="muted")
        self.count.setFont(theme.font(1.7, bold=True))
        self.count.setFixedWidth(QFontMetrics(self.count.font()).horizontalAdvance("10,000,000 "))
        self.trial = Line(role="muted")
        self.fitted, self.figures, self.coefficients = Prose(), Prose(), Prose("muted")
        self.second_name, self.second = label(role="muted"), Prose()
        self.note, self.warning = Prose("muted", optional=True), Prose("warning", optional=True)
        self.figures.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.fitted.setFont(theme.font(bold=True))
        self.copy = flat_button("Copy formula", "Copy the fitted curve, with every digit.")
        menu = QMenu(self.copy)
        menu.addAction("For Python", lambda: self._copy(python=True))
        menu.addAction("For a spreadsheet, with x in A2", lambda: self._copy(python=False))
        self.copy.setMenu(menu)

        self.question, self.value = QComboBox(), QLineEdit()
        self.question.addItems(list(QUESTIONS))
        tip(self.question, "Read y from x, read x from a measured y, or pick a row.", "Read")
        tip(self.value, "The value to read the curve at, or the row's number.", "Value to read")
        self.value.setPlaceholderText("value")
        self.value.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 13))
        self.question.activated.connect(lambda: self.question_changed.emit())
        self.value.textEdited.connect(lambda: self.question_changed.emit())
        self.force_in = self._button("In", True, "Force this point in, whatever its residual.")
        self.force_out = self._button("Out", False, "Force this point out of the fit.")
        self.answer = label(HINT, "muted", wrap=True)
        self.answer.setMinimumWidth(40)
        self._lay_out()
        self.show_point(None)

    def _button(self, text: str, inside: bool, about: str) -> QPushButton:
        button = QPushButton(text)
        button.setCheckable(True)
        tip(button, f"{about} Click again to release it.", f"Force {text.lower()}")
        button.clicked.connect(lambda on: self._force(inside if on else None))
        return button

    def _lay_out(self) -> None:
        tally, lines, whole = QVBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        whole.setContentsMargins(12, 3, 8, 5)
        whole.setSpacing(10)
        whole.addLayout(tally)
        whole.addLayout(lines, 1)
        tally.setSpacing(0)
        lines.setSpacing(2)
        for each in (self.count, self.share, self.trial):
            tally.addWidget(each)
        tally.addStretch()
        first_name = label("Fitted", "muted")
        for name in first_name, self.second_name:
            name.setFixedWidth(self.fontMetrics().horizontalAdvance("Fitted "))
        for widgets in (
            (first_name, self.fitted, self.copy),
            (self.coefficients,),
            (self.second_name, self.second, self.figures),
            (self.note,),
            (self.warning,),
            (self.question, self.value, self.force_in, self.force_out, self.answer),
        ):
            lines.addLayout(row := QHBoxLayout())
            row.setSpacing(GAP)
            for widget in widgets:
                row.addWidget(widget, isinstance(widget, Prose) or widget is self.answer)

    @property
    def query(self) -> ReadOff | PointInRow | None:
        given, text = QUESTIONS[self.question.currentText()], self.value.text().strip()
        if not text:
            return None
        return ReadOff(given, text) if given else PointInRow(text)

    def ask_about(self, point: Point | None) -> None:
        """As if the user had typed its row, or cleared it."""
        if point:
            self.question.setCurrentText("row")
        if point or self.question.currentText() == "row":
            self.value.setText(str(point.row) if point else "")

    def show_point(self, point: Point | None) -> None:
        self._point = point
        for button, inside in ((self.force_in, True), (self.force_out, False)):
            button.setEnabled(point is not None)
            button.setChecked(point is not None and point.forced is inside)

    def say(self, text: str) -> None:
        self.answer.setText(text or HINT)

    def draw(self, snapshot: Snapshot) -> None:
        picture = self._picture = snapshot.picture
        self.count.setText(f"{picture.count:,}")
        self.share.setText(f"inliers of {snapshot.points:,}")
        self.trial.setText(counted(snapshot.step, "trial"))
        self.fitted.setText(picture.equation or "no trial yet")
        self.second_name.setText("True" if snapshot.truth else "Plain")
        self.second.setText(snapshot.truth or picture.plain_equation)
        self.figures.setText(typeset(picture.figures))
        errors = picture.coefficients.replace(" ± ", "\xa0±\xa0").replace(") x", ")\xa0x")
        self.coefficients.setText(_trial_text(snapshot) or errors)  # which wrap between terms
        self.note.setText(snapshot.note)
        self.warning.setText(snapshot.warning)
        self.copy.setEnabled(bool(picture.python))

    def _copy(self, *, python: bool) -> None:
        if picture := self._picture:
            QApplication.clipboard().setText(picture.python if python else picture.spreadsheet)

    def _force(self, inside: bool | None) -> None:
        if self._point:
            self.acted.emit(
                Action(kind=FORCE, values={"point": self._point.index, "inside": inside})
            )


def _trial_text(snapshot: Snapshot) -> str:
    trial, needed = snapshot.trial, snapshot.still_needed
    if trial is None:
        return ""
    more = (
        "countless"
        if math.isinf(needed)
        else f"{needed:,.0f}"
        if needed < 1e12
        else figure(needed, 1)
    )
    return f"Trial {trial.number:,} holds {trial.count:,}. Still needed: {more}"
