"""What comes into the window: users' files, pasted cells, and experiments."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, QObject

from app import workloads
from app.core.data import Data
from app.core.setup import Setup
from app.core.workload import Slot
from app.files.experiment import SUFFIX, Experiment, SavedTab
from app.timing.kept import Kept
from app.ui.dialogs import ask_to_open, ask_to_save
from app.ui.draft import Draft
from app.ui.keeping import Keeper
from app.ui.tab import Tab

if TYPE_CHECKING:
    from app.ui.window import Window


class Documents(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._opened: list[Setup] = []  # from a file, so that their arrival is no change
        self.path: Path | None = None
        self.keeper = Keeper(self._gather, self)
        self.keeper.failed.connect(self._fail)
        self.keeper.dirty_changed.connect(window.setWindowModified)
        self._set_path(None)

    def attach(self, tab: Tab) -> None:
        tab.form.open_requested.connect(self.choose_data)
        tab.form.review_requested.connect(self._review)
        tab.panel.edited.connect(self.keeper.touch)

    def follow(self, draft: Draft) -> None:
        draft.accepted_changed.connect(self._note_change)

    def _note_change(self, setup: Setup) -> None:
        others = [each for each in self._opened if each is not setup]
        if len(others) == len(self._opened):
            self.keeper.touch()
        self._opened = others

    def choose_data(self, slot: str | None = None) -> None:
        ask_to_open(self._window, "Open", partial(self.open, slot=slot))

    def take(self, content: QMimeData) -> None:
        """A file or spreadsheet cells, dropped or pasted."""
        if files := [url.toLocalFile() for url in content.urls() if url.isLocalFile()]:
            self.open(Path(files[0]))
        elif content.text().strip():
            self.open(content.text(), review=True)
        else:
            self._fail(
                "Only a spreadsheet's cells or a file can be pasted. Copy one of those first."
            )

    def open(self, source: Path | str, slot: str | None = None, *, review: bool = False) -> None:
        """A file goes to this tab if it can take it, and otherwise to the first that can."""
        from app.ui.table_dialog import load_data

        if isinstance(source, Path) and source.suffix.lower() == SUFFIX:
            self.keeper.load(source, partial(self._restore, source))
            return
        name, slots = self._window.name, self._window.draft.workload.slots
        wanted = next((each for each in slots if each.name == slot), slots[0] if slots else None)
        kinds = wanted.kinds if wanted else ()
        if not slots or wanted is slots[0]:
            kinds += tuple(kind for kind in ("table", "picture") if kind not in kinds)

        def place(data: Data) -> None:
            if isinstance(source, Path):
                self.keeper.remember(source)
            home, slot = (name, wanted) if wanted and data.kind in wanted.kinds else _home_of(data)
            self._window.stack.draft_of(home).set_input(slot.name, data)
            self._window.pick_tab(home)

        again = self._window.draft.setup.inputs.get(slot or "") if review else None
        flags = again.origin.flags if again else ()
        load_data(self._window, source, kinds, place, self._fail, review=review, flags=flags)

    def _review(self, slot: str) -> None:
        self.open(Path(self._window.draft.setup.inputs[slot].origin.path), slot, review=True)

    def recover(self) -> None:
        if path := self.keeper.recover():
            self.keeper.load(path, partial(self._restore, path))

    def save(self) -> None:
        if self.path:
            self._save(self.path)
        else:
            self.save_as()

    def save_as(self) -> None:
        stem = self.path.stem if self.path else "experiment"
        ask_to_save(self._window, "Save experiment", stem, (SUFFIX,), self._save)

    def _save(self, path: Path) -> None:
        if path.suffix.lower() != SUFFIX:
            self._fail(f"{path.name} was not saved: end its name in {SUFFIX}.")
            return

        def saved() -> None:
            self._set_path(path)
            self._window.say(f"Saved {path}")

        self.keeper.save(path, saved)

    def _gather(self) -> Experiment:
        stack, current = self._window.stack, self._window.name
        stack.draft_of(current)  # which may still be loading
        tabs = {
            name: SavedTab(setup=draft.accepted, using=draft.using, timing=stack.timing_of(name))
            for name, draft in stack.drafts.items()
        }
        return Experiment(tabs=tabs, current=current)

    def _restore(self, path: Path, work: Experiment) -> None:
        window, unsaved = self._window, path in self.keeper.shelved()
        self.keeper.shelve()
        self._opened = []
        for name in {*window.stack.drafts, *work.tabs}:
            draft, saved = window.stack.draft_of(name), work.tabs.get(name)
            setup = saved.setup if saved else draft.workload.preset()
            self._opened.append(setup)
            draft.reopen(setup, saved.using if saved else None)
            window.stack.restore_timing(name, saved.timing if saved else Kept())
        window.pick_tab(work.current)
        self._set_path(None if unsaved else path)
        self.keeper.mark_clean()
        if not unsaved:
            self.keeper.remember(path)
        window.say("Your unsaved work is back." if unsaved else f"Opened {path}")

    def _set_path(self, path: Path | None) -> None:
        self.path = path
        self._window.setWindowTitle(f"{path.name}[*] – Kernelscope" if path else "Kernelscope[*]")

    def _fail(self, message: str) -> None:
        self._window.draft.show_error(message)


def _home_of(data: Data) -> tuple[str, Slot]:
    """The first tab whose main input can be `data`."""
    offers = ((name, slot) for name in workloads.TITLES for slot in workloads.load(name).slots[:1])
    return next((name, slot) for name, slot in offers if data.kind in slot.kinds)
