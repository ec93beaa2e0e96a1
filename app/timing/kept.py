"""What one tab's timing panel keeps in an experiment file."""

from app.core.packing import Packable
from app.timing.report import Report
from app.timing.request import Case, UserKernel


class Kept(Packable):
    """It names no host or command, so that opening a file can never start one."""

    report: Report | None = None
    kernel: UserKernel | None = None  # runs only on the user's click
    case: Case = "call"
    reduced: bool = False
