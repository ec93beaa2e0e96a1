"""When the panel measures, and what it keeps."""

import threading

import psutil

from app.core.setup import Action
from app.timing.kept import Kept
from app.ui.timing import schedule
from tests.panel.support import as_soon_as, made_up, rows, settle, until


def timed_names(panel):
    return [each.using for each in panel.measurements() if each.total_s]


def test_playback_is_held_for_the_default_bar_and_the_others_wait_for_a_pause(
    open_panel, toy_tab, monkeypatch
):
    monkeypatch.setattr(schedule, "HOLD_MS", 60_000)
    panel = open_panel(toy_tab, playing=True)
    steps = []
    panel.schedule.changed.connect(
        lambda: steps.append((panel.schedule.progress.step, panel.schedule.held))
    )
    settle(panel)
    assert set(steps) == {("warm", False), ("best", True), (None, False)}
    assert panel.holds == [True, False]
    assert timed_names(panel) == ["right"]
    assert "right" in panel.verdict.text()

    panel.set_playing(False)
    assert panel.schedule.progress.step == "rest"
    panel.set_playing(True)
    assert panel.schedule.idle
    panel.set_playing(False)
    settle(panel)
    assert timed_names(panel) == ["sleepy", "chatty", "right"]
    assert panel.holds == [True, False]

    by_name = {row.using: row for row in rows(panel)}
    assert by_name["off-by-one"].note == "wrong result: square[0] is 5, and should be 4."
    assert by_name["nan"].wrong
    assert not (by_name["nan"].timed or by_name["off-by-one"].timed)
    panel.footer.more.click()
    assert "ended with status 11" in {row.using: row.note for row in rows(panel)}["crash"]


def test_a_slow_job_lets_playback_go_and_is_measured_afterwards(
    open_panel, tensor, no_gpu, monkeypatch
):
    monkeypatch.setattr(schedule, "HOLD_MS", 0)
    panel = open_panel(tensor, playing=True)
    settle(panel)
    assert panel.holds == [True, False]
    assert timed_names(panel) == []
    panel.set_playing(False)
    settle(panel)
    assert timed_names(panel)


def test_old_bars_are_grey_until_the_sliders_rest(measured):
    before, setup = measured.measurements(), measured.notes.setup
    measured.set_setup(setup.but(values=dict(setup.values)))
    assert measured.schedule.idle
    assert measured.measurements() is before

    for width in (6, 7, 8):
        measured.set_setup(setup.with_values(width=width))
        assert measured.schedule.progress.step is None
        assert not measured.measurements()
        assert all(row.old and row.timed for row in rows(measured) if row.device == "cpu")
    settle(measured)
    assert measured.notes.report.settings["width"] == 8
    assert not any(row.old for row in rows(measured))


def test_restarting_a_run_with_the_same_edit_measures_nothing(open_panel, tensor):
    panel = open_panel(tensor, active=False)
    edit = Action(kind="edit", step=7)
    panel.set_setup(panel.notes.setup.but(actions=(edit,)))
    settle(panel)
    panel.set_setup(panel.notes.setup.but(actions=(edit.but(step=0),)))
    assert panel.schedule.idle


def test_a_hidden_panel_starts_no_process(open_panel, tensor, lab):
    panel = open_panel(tensor, active=False)
    panel.open_page("Why")
    settle(panel)
    assert lab.client.pid is None
    assert panel.verdict.text() == "Timing is switched off."


def test_impossible_settings_get_their_message_and_the_next_ones_a_bar(open_panel, toy_tab):
    panel = open_panel(toy_tab, size=13)
    settle(panel)
    assert panel.verdict.text() == "13 is unlucky."
    panel.set_setup(toy_tab.preset())
    until(lambda: timed_names(panel))


def test_killing_the_measuring_process_loses_nothing(measured, lab):
    code = measured.open_page("Code")
    code.exercise.click()
    bars, kernel = measured.measurements(), measured.notes.kernel
    sweep = measured.open_page("Sweep")
    sweep.start("width", urgent=True)
    killed, swept = lab.client.pid, lambda: measured.notes.swept and measured.notes.swept.sweep
    as_soon_as(measured, lambda: swept() and swept().points, psutil.Process(killed).kill)
    early = swept().points[0].results[0]
    settle(measured)

    points = measured.notes.swept.sweep.points
    assert (points[0].results[0], len(points)) == (early, len(swept().values))
    assert all(result.total_s for point in points for result in point.results)
    assert (measured.measurements(), measured.notes.kernel) == (bars, kernel)
    measured.schedule.measure_again()
    settle(measured)
    assert timed_names(measured)
    assert lab.client.pid != killed


def test_closing_in_mid_measurement_leaves_no_thread_or_process(open_panel, toy_tab, lab):
    threads = set(threading.enumerate())
    panel = open_panel(toy_tab, pause=100.0)
    until(lambda: panel.schedule.progress.doing == "Measuring sleepy" and lab.client.pid)
    process = psutil.Process(lab.client.pid)
    lab.close()
    assert not process.is_running()
    assert set(threading.enumerate()) <= threads


def test_a_rebuilt_panel_goes_on_from_its_bars_but_a_file_is_only_a_recording(
    measured, open_panel, tensor
):
    kept = measured.kept()
    measured.set_active(False)
    rebuilt = open_panel(tensor, playing=True)
    rebuilt.restore(kept)
    settle(rebuilt)
    assert rebuilt.measurements() == kept.report.results
    assert rebuilt.holds == []

    reopened = open_panel(tensor, active=False)
    reopened.restore(Kept.unpack(*kept.pack()))
    assert not reopened.measurements()
    group = reopened.open_page("Bars").bars.drawing.groups[1]
    assert group.recorded
    assert group.rows[0].result == kept.report.results[0]
    assert reopened.kept().report.results == kept.report.results


def test_saving_an_experiment_again_keeps_what_was_not_measured_anew(measured):
    elsewhere = made_up(measured.notes.setup)
    measured.restore(Kept(report=elsewhere))
    assert measured.kept().report.results == elsewhere.results

    measured.restore(Kept(report=elsewhere.but(machine=measured.notes.report.machine)))
    report = measured.kept().report
    assert (report.results, report.sweep) == (measured.measurements(), elsewhere.sweep)
    assert len(measured.open_page("Bars").bars.drawing.groups) == 1
