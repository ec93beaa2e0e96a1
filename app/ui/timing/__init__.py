"""The timing panel: bars, sweep, roofline, pitfalls and code."""
