"""How each part of the model hands over its state, and takes it back.

A snapshot may come from a Redis that others can write to, and the kernels check no bounds. So a
part reads its state through `StateReader`, which checks every type, shape and number.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Protocol

import msgspec
import numpy as np

from stream_lda.errors import SnapshotError
from stream_lda.model.counts import Array, Counts

type State = dict[str, Any]
"""Names with their values, each an array or something that JSON can hold."""

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e18)]
_LARGEST = 1e30


def nested(part: str, state: Mapping[str, Any]) -> State:
    """The state with `part.` before each name. `StateReader.part` undoes it."""
    return {f"{part}.{name}": value for name, value in state.items()}


class StateReader:
    """Gives checked values of a state, and raises SnapshotError for any other."""

    def __init__(self, state: Mapping[str, Any], prefix: str = "") -> None:
        self._state, self._prefix = state, prefix

    def part(self, name: str) -> StateReader:
        return StateReader(self._state, f"{self._prefix}{name}.")

    def require(self, condition: object, name: str) -> None:
        if not condition:
            raise SnapshotError(f"the model has an invalid {self._prefix}{name}")

    def value(self, name: str, kind: Any) -> Any:
        """The value as the type `kind`, which may have msgspec's constraints."""
        self.require(self._prefix + name in self._state, name)
        try:
            return msgspec.convert(self._state[self._prefix + name], kind, str_keys=True)
        except msgspec.ValidationError as error:
            raise SnapshotError(f"the model has an invalid {self._prefix}{name}: {error}") from None

    def array(
        self, name: str, dtype: Any, shape: tuple[int | None, ...], signed: bool = False
    ) -> Array:
        """The array itself, not a copy. None in `shape` allows any length.

        Floats must be finite and, unless `signed`, not negative.
        """
        array: Array = self._state.get(self._prefix + name, [])
        self.require(isinstance(array, np.ndarray), name)
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        self.require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
        if array.size and array.dtype.kind == "f":
            self.require(-_LARGEST * signed <= float(array.min()), name)
            self.require(float(array.max()) <= _LARGEST, name)
        return array

    def fill(self, targets: Mapping[str, Array]) -> None:
        """Copy into each target the array of its name, which must have its type and shape."""
        for name, target in targets.items():
            target[:] = self.array(name, target.dtype, target.shape)

    def counts(self, name: str, n_words: int, value_dtype: Any = np.float32) -> Counts:
        """A copy of what was stored as `nested(name, counts._asdict())`."""
        part, dtypes = self.part(name), (np.int64, np.int32, value_dtype)
        fields = zip(Counts._fields, dtypes, strict=True)
        counts = Counts(*(part.array(field, dtype, (None,)).copy() for field, dtype in fields))
        try:
            counts.validated(n_words)
        except ValueError:
            self.require(False, name)
        return counts


class Stored(Protocol):
    """A part of the model that stores itself."""

    def get_state(self) -> State: ...

    def set_state(self, state: StateReader) -> None: ...


def check_finite(state: State) -> None:
    """Refuse to save a state that a bad update has spoiled."""
    reader = StateReader(state)
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            reader.array(name, value.dtype, value.shape, signed=name.startswith("history."))
