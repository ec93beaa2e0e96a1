"""The errors that the GPU side raises."""


class GpuError(Exception):
    """Its message is fit for a user to read."""


class CompileError(GpuError):
    """Its message is NVRTC's log, whose lines start as `file.cu(12): error:`."""
