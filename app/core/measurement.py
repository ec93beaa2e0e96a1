"""One implementation's verified timing on one problem."""

from pydantic import Field

from app.core.implementation import Device, Precision
from app.core.packing import Packable


class Measurement(Packable):
    """Times are medians, in seconds. A skipped or wrong implementation has none."""

    using: str
    device: Device
    precision: Precision
    reduced: bool = False  # less precise than the problem, so left out of the verdict
    skipped: str | None = None
    correct: bool | None = None
    error: float | None = None
    detail: str = ""  # for a wrong result, the first differing element and both values
    total_s: float | None = None
    total_quartiles_s: tuple[float, float] | None = None
    compute_s: float | None = None
    compute_quartiles_s: tuple[float, float] | None = None
    upload_s: float | None = None
    download_s: float | None = None
    compile_s: float | None = None  # the one-off cost of preparing, and of the first call
    phases_s: dict[str, float] = Field(default_factory=dict)  # the parts of one step, if separate
    estimated: bool = False  # timed on part of the work, and scaled up
