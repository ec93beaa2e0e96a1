"""The bars, and beside them, when they are unfolded, what less precision costs."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.timing.figures import error_figure
from app.timing.report import Report
from app.ui.fields import Scroller
from app.ui.timing.bars import Bars
from app.ui.timing.figure_plot import FigurePlot
from app.ui.timing.page import Page
from app.ui.timing.rows import Row, groups
from app.ui.timing.schedule import Schedule


class BarsPage(Page):
    follows_case = True

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule)
        self.unfolded = False
        self.bars = Bars()
        self.error_plot: FigurePlot | None = None
        holder = QWidget()  # an enlarged picture leaves its place in a layout, and comes back
        layout = QVBoxLayout(holder)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bars)
        self._area = Scroller(holder)
        self.row.addWidget(self._area, 7)
        self.bars.pointed.connect(self._follow)

    def height_wanted(self) -> int:
        wanted = self.bars.drawing.height_at(1.35 if self.unfolded else 1)
        with_plot = self.error_plot is not None and not self.error_plot.isHidden()
        return max(wanted, 14 * self.fontMetrics().height() * with_plot)

    def refresh(self, recording: Report | None) -> None:
        self.bars.set_title((self.notes.report and self.notes.report.verdict) or "Timing bars")
        self.bars.show_groups(
            groups(self.notes, unfolded=self.unfolded),
            detailed=self.unfolded,
            split=self.notes.workload.race,
        )
        reports = (self.notes.report, *self.notes.recordings(), self.notes.old)
        figures = (error_figure(report) for report in reports if report and self.unfolded)
        figure = next(filter(None, figures), None)
        if figure:
            if not self.error_plot:
                self.error_plot = FigurePlot(figure.title)
                self.row.addWidget(self.error_plot, 3)
            self.error_plot.show_figure(figure)
        if self.error_plot:
            self.error_plot.setVisible(figure is not None)

    def _follow(self, row: Row | None) -> None:
        """Keep the row that is pointed at in sight, and ring it in the plot."""
        if row and self.bars.hasFocus() and not self.bars.underMouse():
            area = self.bars.area_of(row)
            self._area.ensureVisible(0, int(area.center().y()), 0, int(2 * area.height()))
        if self.error_plot and self.error_plot.figure:
            spots = self.error_plot.figure.spots
            self.error_plot.ring(*(spot.at for spot in spots if row and spot.name == row.using))
