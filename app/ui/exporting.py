"""What leaves the window: results, pictures, animations and command lines."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QWidget

from app.cli.spelling import command_line
from app.core.errors import SHOWN_ERRORS, UserError, explain
from app.core.run import Export, Run
from app.files.atomic import refuse_to_replace
from app.ui import theme
from app.ui.animation import Recorder
from app.ui.dialogs import PictureDialog, ask_to_save
from app.ui.pictures import image_of, save_picture
from app.ui.plot import Plot
from app.ui.tab import Tab
from app.ui.timing.bars import Bars
from app.ui.timing.figure_plot import FigurePlot

Say = Callable[[str], None]
CLIPBOARD_DPI = 192


def _ask(
    tab: Tab, title: str, stem: str, suffixes: tuple[str, ...], write: Callable[[Path], Any]
) -> None:
    def chosen(path: Path) -> None:
        try:
            refuse_to_replace(path, (d.origin.path for d in tab.draft.accepted.inputs.values()))
            if path.suffix.lower() not in suffixes:
                raise UserError(
                    f"{path.name} was not saved: end its name in {' or '.join(suffixes)}."
                )
            write(path)
        except SHOWN_ERRORS as error:
            tab.draft.show_error(explain(error))

    ask_to_save(tab, title, f"{tab.draft.workload.name}-{stem}", suffixes, chosen)


def save_result(tab: Tab, export: Export, say: Say) -> None:
    def write(path: Path) -> None:
        def from_finished(run: Run[Any]) -> str | None:
            return next(each for each in run.exports() if each.label == export.label).write(path)

        say(f"Saving {path}…")
        tab.player.after_run(from_finished, lambda note: say(f"Saved {note or path}"))

    _ask(tab, f"Save {export.label}", "result", export.suffixes, write)


def save_animation(tab: Tab, say: Say) -> None:
    subject = tab.view if tab.view.isVisible() else tab.chosen_picture() or tab.view

    def write(path: Path) -> None:
        say("Recording the animation…")
        Recorder(tab.player, subject, path, lambda _: say(f"Saved {path}"))

    _ask(tab, "Save animation", "run", (".gif",), write)


def export_picture(tab: Tab, plot: Plot, say: Say) -> None:
    dialog = PictureDialog(tab)

    def write(size: QSize, dpi: int, white: bool, path: Path) -> None:
        with _on_white(tab, plot, white) as subject:
            save_picture(subject, path, size, dpi)
        say(f"Saved {path}")

    def sized() -> None:
        chosen = partial(write, dialog.picture_size(), dialog.dpi.value(), dialog.white.isChecked())
        _ask(tab, "Save picture", "picture", (".png", ".svg"), chosen)

    dialog.accepted.connect(sized)
    dialog.open()


@contextmanager
def _on_white(tab: Tab, plot: Plot, wanted: bool) -> Iterator[Plot]:
    """A light twin of the picture. A view's pictures are built only with their whole view."""
    if not (wanted and theme.current().dark and tab.player.frame):
        yield plot
        return
    whole: QWidget
    twin: Plot
    with theme.using(theme.LIGHT):
        if isinstance(plot, Bars | FigurePlot):
            whole = twin = plot.twin()
        else:
            whole = view = type(tab.view)()
            view.draw(tab.player.frame.snapshot)
            twin = next((p for p in view.findChildren(Plot) if p.title == plot.title), plot)
        if plot.user_zoomed:
            twin.box.setRange(plot.box.viewRect(), padding=0)
        yield twin
    whole.deleteLater()


def copy_picture(plot: Plot, say: Say) -> None:
    QApplication.clipboard().setImage(image_of(plot, plot.size(), CLIPBOARD_DPI))
    say(f"Copied the picture “{plot.title}”")


def copy_command(tab: Tab, say: Say) -> None:
    draft = tab.draft
    try:
        line = command_line(draft.workload, draft.accepted, draft.using)
    except UserError as error:
        draft.show_error(str(error))
        return
    QApplication.clipboard().setText(line)
    say(f"Copied{', without your edits' if draft.accepted.actions else ''}: {line}")
