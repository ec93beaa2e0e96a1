"""The page that says what a tab shows, and offers its guided experiments."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from app.core.lessons import lessons
from app.ui.labels import label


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
            button.setAccessibleName(f"Try it: {lesson.question}")
            button.clicked.connect(lambda _=False, lesson=lesson: self.chosen.emit(lesson))
            self.buttons.append(button)
            column.addWidget(label(lesson.question, wrap=True))
            column.addWidget(button, alignment=Qt.AlignmentFlag.AlignLeft)
            column.addSpacing(2)
        column.addStretch()
