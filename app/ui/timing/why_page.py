"""The roofline, and what bounds each implementation."""

from html import escape

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QFrame, QTabBar, QTextBrowser, QVBoxLayout

from app.core.implementation import Device
from app.timing.chart import DEVICE_HUES, kernel_text
from app.timing.figures import roofline_devices, roofline_figure
from app.timing.findings import Roofline, RooflinePoint
from app.timing.report import Report
from app.ui import theme
from app.ui.labels import tip
from app.ui.timing.figure_plot import FigurePlot, hue
from app.ui.timing.page import Page
from app.ui.timing.schedule import Schedule

CEILINGS = "Ceilings"


class WhyPage(Page):
    needs = "roofline"

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule)
        self.plot = FigurePlot("Roofline")
        self.parts = QTabBar(drawBase=False, expanding=False)
        tip(self.parts, "Whose roofline to show, or what was measured for its roofs.", "device")
        self.reasons = QTextBrowser(openLinks=False)
        self.reasons.setAccessibleName("What bounds each implementation")
        self.reasons.setFrameShape(QFrame.Shape.NoFrame)
        self.reasons.setMinimumHeight(30)
        self._report: Report | None = None
        self._device: Device = "gpu"
        self._picked = self._html = ""
        side = QVBoxLayout()
        side.setSpacing(2)
        side.addWidget(self.parts)
        side.addWidget(self.reasons)
        self.row.addWidget(self.plot, 6)
        self.row.addLayout(side, 5)
        self.parts.currentChanged.connect(self._draw)
        self.plot.clicked.connect(lambda x, y: self._pick(self.plot.name_near((x, y)), scroll=True))
        self.reasons.anchorClicked.connect(self._follow_link)

    def can_show(self, recording: Report) -> bool:
        return recording.roofline is not None

    def refresh(self, recording: Report | None) -> None:
        report = self._report = recording or self.notes.report
        devices = roofline_devices(report.roofline) if report and report.roofline else []
        names = [*(device.upper() for device in devices), CEILINGS] if devices else []
        if names and names != [self.parts.tabText(i) for i in range(self.parts.count())]:
            self.parts.blockSignals(True)
            while self.parts.count():
                self.parts.removeTab(0)
            for name in names:
                self.parts.addTab(name)
            self.parts.blockSignals(False)
        self._draw()

    def _draw(self) -> None:
        report = self._report
        roofline = report.roofline if report else None
        devices = roofline_devices(roofline) if roofline else []
        self.parts.setVisible(bool(devices))
        if not (report and roofline and devices):
            self.plot.show_note(self.absence())
            self._write("")
            return
        index = self.parts.currentIndex()
        if index < len(devices) or self._device not in devices:
            self._device = devices[min(index, len(devices) - 1)]
        figure = roofline_figure(report, roofline, self._device)
        self.plot.show_figure(figure)
        self.plot.ring(*(spot.at for spot in figure.spots if spot.name == self._picked))
        if index < len(devices):
            points = (point for point in roofline.points if point.device == self._device)
            self._write("".join(map(self._entry, points)))
        else:
            self._write(_ceilings(roofline))

    def _entry(self, point: RooflinePoint) -> str:
        colours, name = theme.current(), escape(point.using)
        colour = colours.orange if point.using == self._picked else hue(DEVICE_HUES[point.device])
        look = f"color: {colour}; font-weight: 600; text-decoration: none"
        launches = "".join(
            f'<p style="margin: 0; color: {colours.muted}; font-size: small">'
            f"{escape(kernel_text(use))}</p>"
            for use in point.kernels
        )
        return (
            f'<p style="margin: 6px 0 0 0"><a name="{name}" href="#{name}" style="{look}">'
            f"{name}</a>&nbsp; {escape(point.reason)}</p>{launches}"
        )

    def _write(self, html: str) -> None:
        if html != self._html:
            self._html, place = html, self.reasons.verticalScrollBar().value()
            self.reasons.setHtml(html)
            self.reasons.verticalScrollBar().setValue(place)

    def _follow_link(self, link: QUrl) -> None:
        self._pick(link.fragment(), scroll=False)

    def _pick(self, name: str, *, scroll: bool) -> None:
        self._picked = name
        self._draw()
        if name and scroll:
            self.reasons.scrollToAnchor(name)


def _ceilings(roofline: Roofline) -> str:
    rows = "".join(
        f'<tr><td style="color: {theme.current().muted}">{escape(what)}</td>'
        f'<td style="padding-left: 16px">{escape(figure)}</td></tr>'
        for what, figure in roofline.figures
    )
    return f'<table cellspacing="3">{rows}</table>'
