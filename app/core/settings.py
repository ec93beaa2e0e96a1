"""Settings are declared once. The sliders, the flags and the checks all come from the fields."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from app.core.errors import UserError

AUTO = "auto"
Values = Mapping[str, Any]
_CAUSES = {  # in place of pydantic's words
    **dict.fromkeys(("int_parsing", "int_from_float", "int_type"), "it must be a whole number"),
    **dict.fromkeys(("float_parsing", "float_type"), "it must be a number, such as 0.5"),
}


@dataclass(frozen=True)
class Control:
    """How one field is offered to the user."""

    kind: Literal["slider", "choice", "toggle", "column", "columns"]
    help: str
    default: Any = None  # None means that the workload works the value out
    low: float = -math.inf
    high: float = math.inf
    span: tuple[float, float] | None = None  # the slider's travel, if less than low to high
    log: bool = False
    whole: bool = False
    unit: str = ""
    options: tuple[str, ...] = ()
    more: bool = False  # folded under More
    live: bool = False  # reaches a run in progress as a `set` action, with no restart
    label: str = ""


def _field(control: Control) -> Any:
    field: Any = Field(default=control.default, description=control.help)
    field.metadata.append(control)
    return field


def slider(default: Any, *, low: float, high: float, help: str, **control: Any) -> Any:
    """A number, or a tuple of them. It is whole if `low` and `high` are ints."""
    whole = isinstance(low, int) and isinstance(high, int)
    return _field(Control("slider", help, default, low, high, whole=whole, **control))


def choice(default: str, *, help: str, **control: Any) -> Any:
    """One of the field's `Literal` values."""
    return _field(Control("choice", help, default, **control))


def toggle(default: bool, *, help: str, **control: Any) -> Any:
    return _field(Control("toggle", help, default, **control))


def column(*, help: str, **control: Any) -> Any:
    """`str | None`: a column of the user's table, or one of the control's `options`."""
    return _field(Control("column", help, **control))


def columns(*, help: str, **control: Any) -> Any:
    """`tuple[str, ...] | None`: several columns of the user's table."""
    return _field(Control("columns", help, **control))


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def of(cls, values: Values) -> Self:
        """These settings, from those of `values` that are theirs. Typed text is understood."""
        try:
            return cls(**{name: values[name] for name in cls.model_fields if name in values})
        except ValidationError as error:
            first = error.errors()[0]
            cause = _CAUSES.get(first["type"]) or first["msg"].removeprefix("Value error, ")
            cause = cause.replace("Input should", "it must")
            if not first["loc"]:
                raise UserError(cause) from None
            name = str(first["loc"][0])
            label = controls(cls)[name].label
            raise UserError(f"{label} cannot be {spell(values.get(name))}: {cause}.") from None

    @field_validator("*", mode="before")
    @classmethod
    def _read_text(cls, value: Any, info: ValidationInfo) -> Any:
        control = controls(cls)[str(info.field_name)]
        if not isinstance(value, str):
            return value
        text = value.strip()
        if control.default is None and text.lower() in (AUTO, ""):
            return None
        if control.kind == "columns":
            return tuple(part.strip() for part in text.split(","))
        if control.kind == "choice":
            return {option.lower(): option for option in control.options}.get(text.lower(), text)
        several = "tuple" in str(cls.model_fields[str(info.field_name)].annotation)
        if control.whole and not several and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text):
            return text.replace(",", "")
        if control.whole and "e" in text.lower():
            try:
                return float(text)  # 1e6 is a whole number
            except ValueError:
                return text
        return text

    @field_validator("*")
    @classmethod
    def _check_range(cls, value: Any, info: ValidationInfo) -> Any:
        control = controls(cls)[str(info.field_name)]
        for number in value if isinstance(value, tuple) else (value,):
            if isinstance(number, int | float) and not control.low <= number <= control.high:
                raise ValueError(f"it runs from {spell(control.low)} to {spell(control.high)}")
        return value


@cache
def controls(model: type[Settings]) -> dict[str, Control]:
    """The model's controls, by field name, with their labels and options filled in."""
    found = {}
    for name, field in model.model_fields.items():
        control = next(item for item in field.metadata if isinstance(item, Control))
        options = get_args(field.annotation) if control.kind == "choice" else control.options
        label = control.label or name.replace("_", " ")
        found[name] = replace(control, options=options, label=label)
    return found


def spell(value: Any) -> str:
    """A value as a user would type it. `Settings.of` reads it back unchanged."""
    if value is None:
        return AUTO
    if isinstance(value, tuple | list):
        return ",".join(spell(item) for item in value)
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
