"""An error above the pictures, which stays until it no longer holds or is dismissed."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QToolButton

from app.ui.labels import label, tip


class Strip(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "error")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.message, self.dismiss = label(wrap=True), QToolButton()
        self.dismiss.setText("✕")
        self.dismiss.setProperty("role", "flat")
        tip(self.dismiss, "Hide this message.", "dismiss")
        self.dismiss.clicked.connect(self.hide)
        row = QHBoxLayout(self)
        row.setContentsMargins(8, 4, 4, 4)
        row.addWidget(self.message, 1)
        row.addWidget(self.dismiss)
        self.hide()

    def set_text(self, text: str) -> None:
        self.message.setText(text)
        self.setVisible(bool(text))
