"""Each task as a series of short calls, so that a crash or a cancel loses only one of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from app import workloads
from app.core.errors import UserError
from app.core.measurement import Measurement
from app.core.settings import spell
from app.core.setup import SET, Setup
from app.timing import kernels, pitfalls, roofline, sweep, verdict
from app.timing.figures import value_text
from app.timing.findings import KernelCheck, Machine, SweepPoint
from app.timing.link import Dropped, Lost
from app.timing.report import Report, jsonable
from app.timing.request import YOUR_KERNEL, Request
from app.timing.wire import Call, Plan, Reply, Verb

BUDGET_SECONDS = 0.08  # for the repeats of one implementation, while a user waits
PATIENCE_SECONDS = 300.0  # for making a problem, compiling, or one run
KERNEL_PATIENCE_SECONDS = 10.0  # for one run of a user's kernel
CEILING_REREADS = 3


@dataclass(frozen=True)
class Update:
    report: Report
    done: int
    total: int
    doing: str  # what comes next; empty at the end


class Task:
    """One request in progress."""

    def __init__(
        self,
        request: Request,
        machine: Machine,
        earlier: Report | None,
        ask: Callable[[Call], Reply],
    ) -> None:
        self._request, self._send = request, ask
        self._workload = workloads.load(request.setup.workload)
        edits = tuple(action for action in request.setup.actions if action.kind != SET)
        setup = request.setup.but(values=request.setup.current_values(), actions=edits)
        self._setup = self._workload.checked(setup)
        self._using = tuple(self._workload.implementation(name).name for name in request.using)
        self._done = self._total = 0
        if not (
            earlier
            and earlier.describes(self._setup)
            and (earlier.machine, earlier.case, earlier.recorded) == (machine, request.case, False)
        ):
            earlier = self._blank(machine)
        self._report = verdict.judged(earlier, request.reduced)

    def run(self) -> Iterator[Update]:
        steps: Iterator[str] = getattr(self, f"_{self._request.task}")()
        for doing in steps:
            yield Update(self._report, self._done, max(self._total, self._done + 1), doing)
            self._done += 1
        yield Update(self._report, self._done, self._done, "")

    def _blank(self, machine: Machine) -> Report:
        setup, hidden = self._setup, self._workload.hidden(self._setup)
        report = Report(
            workload=setup.workload,
            machine=machine,
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            settings=jsonable({k: v for k, v in setup.values.items() if k not in hidden}),
            inputs={slot: data.origin.name for slot, data in setup.inputs.items()},
            edited=bool(setup.actions),
            case=self._request.case,
            own_verdict=not self._workload.race,
        )
        presets = self._workload.presets
        same = (name for name in presets if report.describes(self._workload.preset(name)))
        return report.but(preset=next(same, None))

    def _ask(self, verb: Verb, setup: Setup | None = None, **fields: Any) -> Reply:
        budget = BUDGET_SECONDS if self._request.budget_s is None else self._request.budget_s
        usual = {"case": self._request.case, "budget_s": budget, "patience_s": PATIENCE_SECONDS}
        call = Call(verb=verb, setup=setup or self._setup)
        return self._send(call.but(**(usual | fields)))

    def _planned(self, setup: Setup) -> Plan:
        plan = self._ask("plan", setup).plan
        assert plan
        return plan

    def _wanted(self, plan: Plan, best_only: bool) -> list[Measurement]:
        """The rows to time, with the preferred ones first."""
        names = self._using or (plan.best if best_only else [row.using for row in plan.rows])
        rows = [row for row in plan.rows if row.using in names and not row.skipped]
        return sorted(rows, key=lambda row: row.using not in plan.best)

    def _timed(self, setup: Setup, row: Measurement) -> Measurement:
        try:
            return self._ask("measure", setup, using=row.using).result or row
        except Dropped:
            raise
        except UserError as error:
            return row.but(skipped=str(error))

    def _ordered(self, *results: Measurement) -> tuple[Measurement, ...]:
        """In the workload's order. A later result replaces an earlier one of its name."""
        by_name = {result.using: result for result in results}
        names = [*(each.name for each in self._workload.implementations), YOUR_KERNEL]
        return tuple(by_name[name] for name in names if name in by_name)

    def _add(self, *results: Measurement) -> None:
        report = self._report.but(results=self._ordered(*self._report.results, *results))
        self._report = verdict.judged(report, self._request.reduced)

    # Each task yields what it is about to do.

    def _warm(self) -> Iterator[str]:
        for row in self._wanted(self._planned(self._setup), best_only=True):
            yield f"Compiling {row.using}"
            self._ask("warm", using=row.using)

    def _bars(self, best_only: bool = False) -> Iterator[str]:
        plan = self._planned(self._setup)
        self._add(*(r for r in plan.rows if r.skipped and r.using in (self._using or [r.using])))
        rows = self._wanted(plan, best_only or self._request.best_only)
        rows = [row for row in rows if not self._report.result(row.using)]
        self._total += len(rows)
        for row in rows:
            yield f"Measuring {row.using}"
            self._add(self._timed(self._setup, row))
        if self._report.own_verdict and not self._report.verdict:
            yield "Working out the verdict"
            self._report = self._report.but(verdict=self._ask("verdict").verdict)

    def _sweep(self) -> Iterator[str]:
        request = self._request
        found = sweep.begin(self._workload, self._setup, request.setting, request.values)
        earlier = self._report.sweep
        if earlier and (earlier.setting, earlier.values) == (found.setting, found.values):
            found = sweep.extended(found, earlier.points, self._report)
        self._report = self._report.but(sweep=found)
        # The preferred ones go first over the whole range, so that the break-even comes early.
        passes = [True] if request.best_only or self._using else [True, False]
        self._total += len(passes) * len(found.values)
        points = {value: SweepPoint(value=value) for value in found.values}
        points |= {point.value: point for point in found.points}
        for best_only in passes:
            for value, point in points.items():
                if point.skipped or (best_only and point.results and not self._using):
                    self._done += 1
                    continue
                yield f"Measuring at {found.setting.replace('_', ' ')} {value_text(value)}"
                points[value] = self._filled(point, found.setting, best_only)
                begun = [each for each in points.values() if each.results or each.skipped]
                found = sweep.extended(found, begun, self._report)
                self._report = self._report.but(sweep=found)

    def _filled(self, point: SweepPoint, setting: str, best_only: bool) -> SweepPoint:
        try:
            setup = self._workload.checked(self._setup.with_values(**{setting: point.value}))
            kept = [edit for edit in setup.actions if self._workload.outlives(edit, [setting])]
            setup = setup.but(actions=tuple(kept))
            rows = self._wanted(self._planned(setup), best_only)
        except Dropped:
            raise
        except UserError as error:
            return point.but(skipped=str(error))
        known = {result.using for result in point.results}
        added = [self._timed(setup, row) for row in rows if row.using not in known]
        kernel, yours = self._request.kernel, self._report.result(YOUR_KERNEL)
        if kernel and not kernel.grid and yours and yours.correct and YOUR_KERNEL not in known:
            added += filter(None, [self._tried("measure", setup)[1]])
        return point.but(results=self._ordered(*point.results, *added))

    def _roofline(self) -> Iterator[str]:
        self._total += 1 + len(self._workload.implementations)
        yield from self._bars()
        yield "Measuring the ceilings"
        ceilings = self._ask("ceilings").ceilings
        profiles = []
        for result in self._report.results:
            kernel = self._request.kernel if result.using == YOUR_KERNEL else None
            if result.compute_s and (kernel or result.using != YOUR_KERNEL):
                yield f"Looking into {result.using}"
                using = kernel.using if kernel else result.using
                profile = self._ask("profile", using=using, kernel=kernel).profile
                assert profile
                profiles.append((result, profile))
                self._report = self._report.but(roofline=roofline.build(ceilings, profiles))
        # On a shared or throttling machine, a ceiling may have been read at a bad moment.
        for _ in range(CEILING_REREADS):
            points = self._report.roofline.points if self._report.roofline else ()
            if exceeded := {point.device for point in points if point.above_ceiling}:
                self._total += 1
                yield "Measuring the ceilings again"
                ceilings = self._ask("ceilings", again=tuple(exceeded)).ceilings
                self._report = self._report.but(roofline=roofline.build(ceilings, profiles))

    def _pitfalls(self) -> Iterator[str]:
        self._total += 2
        yield from self._bars(best_only=True)
        report = self._report
        seconds: dict[str, float] = {}
        sides = [report.result(name) for name in (report.comparison.cpu, report.comparison.gpu)]
        if report.own_verdict:
            return
        if report.case != "call" or report.comparison.gpu == YOUR_KERNEL:
            rows = self._wanted(self._planned(self._setup), best_only=True)
            sides = [self._ask("measure", using=row.using, case="call").result for row in rows]
        timed = [side for side in sides if side and side.total_s]
        for side in timed:
            yield f"Mismeasuring {side.using}"
            seconds |= self._ask("mislead", using=side.using).seconds
        self._report = report.but(pitfalls=pitfalls.tell(timed, seconds))

    def _compile(self) -> Iterator[str]:
        kernel = self._request.kernel
        assert kernel
        kernels.keep(self._workload, kernel)
        self._report = verdict.judged(kernels.withdrawn(self._report), self._request.reduced)
        yield "Compiling your kernel"
        self._report = self._report.but(kernel=self._ask("compile", kernel=kernel).check)

    def _kernel(self) -> Iterator[str]:
        kernel = self._request.kernel
        assert kernel
        # A fixed grid belongs to one size of problem.
        awkward = () if kernel.grid else self._workload.awkward
        self._total += 2 + len(awkward)
        yield from self._compile()
        compiled = self._report.kernel
        if not compiled or compiled.outcome != "compiled" or not self._report.machine.gpu:
            return
        passed = 0
        for values in awkward:
            yield "Trying an awkward size"
            check, _ = self._tried("verify", self._workload.preset().with_values(**values))
            passed += check.outcome == "right"
            if check.failed:
                flags = ", ".join(f"{k.replace('_', ' ')} {spell(v)}" for k, v in values.items())
                check = check.but(sentence=f"{check.sentence} (This was with {flags}.)")
                self._report = self._report.but(kernel=check)
                return
        yield "Measuring your kernel"
        check, result = self._tried("measure", self._setup)
        self._report = self._report.but(kernel=check)
        if result:
            self._add(result)
        if check.outcome == "right":
            self._using = tuple({kernel.using, *self._planned(self._setup).best})
            yield from self._bars()
            sentence = kernels.praise(self._report, kernel, passed)
            self._report = self._report.but(kernel=check.but(sentence=sentence))

    def _tried(self, verb: Verb, setup: Setup) -> tuple[KernelCheck, Measurement | None]:
        kernel = self._request.kernel
        assert kernel
        # Making the problem and loading libraries are no fault of the kernel's, however slow.
        self._ask("warm", setup, using=kernel.using)
        try:
            reply = self._ask(
                verb, setup, using=kernel.using, kernel=kernel, patience_s=KERNEL_PATIENCE_SECONDS
            )
        except Dropped:
            raise
        except Lost as loss:
            return kernels.lost(loss.hung, str(loss)), None
        assert reply.check
        return reply.check, reply.result
