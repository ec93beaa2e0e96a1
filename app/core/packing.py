"""Models that hold arrays, as JSON with the arrays beside it. Nothing is ever pickled."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
)

Array = NDArray[Any]


def _set_aside(array: Array, info: SerializationInfo) -> int:
    arrays: Any = info.context
    arrays.append(array)
    return len(arrays) - 1


def _fetch(value: Any, info: ValidationInfo) -> Array:
    if isinstance(value, np.ndarray):
        return value
    arrays: Sequence[Array] = info.context or ()
    if isinstance(value, int) and 0 <= value < len(arrays):
        return arrays[value]
    raise ValueError("an array is missing")


PackedArray = Annotated[
    Array, PlainValidator(_fetch), PlainSerializer(_set_aside, when_used="json")
]


class Packable(BaseModel):
    """A frozen model that can cross a pipe or rest in a file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True
    )

    def pack(self) -> tuple[str, list[Array]]:
        """One line of JSON, and the arrays that it refers to by position."""
        arrays: list[Array] = []
        return self.model_dump_json(context=arrays), arrays

    @classmethod
    def unpack(cls, text: str | bytes, arrays: Sequence[Array]) -> Self:
        return cls.model_validate_json(text, context=arrays)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
