"""The page that says what a tab shows, with its guided experiments, and their notices."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QVBoxLayout, QWidget

from app.core.lessons import lessons
from app.ui import theme
from app.ui.fields import flat_button
from app.ui.labels import label, tip


class Guide(QWidget):
    chosen = Signal(object)  # a Lesson

    def __init__(self, name: str) -> None:
        super().__init__()
        about, experiments = lessons(name)
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 8, 10, 8)
        column.addWidget(label("What am I looking at?", "heading"))
        column.addWidget(label(about, wrap=True))
        column.addSpacing(4)
        column.addWidget(label("Experiments", "heading"))
        self.buttons = []
        for lesson in experiments:
            button = QPushButton("Try it")
            tip(button, "Set the controls, and say what to notice.", f"Try it: {lesson.question}")
            button.clicked.connect(lambda _=False, lesson=lesson: self.chosen.emit(lesson))
            self.buttons.append(button)
            column.addWidget(label(lesson.question, wrap=True))
            column.addWidget(button, alignment=Qt.AlignmentFlag.AlignLeft)
            column.addSpacing(2)
        column.addStretch()


class Notice(QFrame):
    """An experiment's question, and what to notice."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "notice")
        self.question, self.message = label(wrap=True), label(wrap=True)
        self.question.setFont(theme.font(bold=True))
        self.dismiss = flat_button("✕", "End this experiment.", "end the experiment")
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 4, 4, 6)
        grid.setSpacing(3)
        grid.addWidget(self.question, 0, 0)
        grid.addWidget(self.dismiss, 0, 1, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(self.message, 1, 0, 1, 2)
        grid.setColumnStretch(0, 1)
        self.hide()
