"""Numbers as they are set in pictures and beside them."""


def figure(value: float, digits: int = 3) -> str:
    """Such as "−0.25", "12,345" or "3e−7"."""
    text = f"{float(value) + 0.0:.{digits}g}"
    if 10**digits <= abs(float(text)) < 1e6:
        text = f"{value:,.0f}"
    return typeset(text)


def typeset(text: str) -> str:
    """Python's numbers in `text`, with true minus signs and short exponents."""
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", "−")


def superscript(power: int) -> str:
    return str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
