"""The container of a snapshot: a checksum, a JSON header, and raw arrays. Nothing in it is code.

    "STRMLDA\\n" | format (uint32) | header length (uint32) | XXH3-64 of the rest | header | arrays

All numbers are little-endian. General containers such as safetensors hold the GIL while they copy
tens of megabytes, which would stall the scorer.
"""

import io
import math
import struct
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import xxhash

from stream_lda.errors import SnapshotError
from stream_lda.model.storage.migrations import migrated
from stream_lda.model.storage.state import State

FORMAT = 3
MAX_BYTES = 1_500_000_000
_MAGIC = b"STRMLDA\n"
_START = struct.Struct("<8sIIQ")
_MAX_HEADER = 16 << 20

_Shape = Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=2)]


class _Header(msgspec.Struct):
    values: dict[str, Any]
    arrays: dict[
        str, tuple[Literal["|u1", "<u2", "<f2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"], _Shape]
    ]


def pack(state: State) -> bytes:
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in state.items() if name not in arrays}
    described: dict[str, Any] = {name: (a.dtype.str, a.shape) for name, a in arrays.items()}
    header = msgspec.json.encode(_Header(values, described))
    end = _START.size + len(header)
    # BytesIO lends the memory of its bytes, so numpy can fill them without the GIL or a copy.
    out = io.BytesIO(bytes(end + sum(array.nbytes for array in arrays.values())))
    with out.getbuffer() as data:
        data[_START.size : end] = header
        for array in arrays.values():
            np.frombuffer(data, array.dtype, array.size, end).reshape(array.shape)[:] = array
            end += array.nbytes
        checksum = xxhash.xxh3_64_intdigest(data[_START.size :])
        _START.pack_into(data, 0, _MAGIC, FORMAT, len(header), checksum)
    return out.getvalue()


def unpack(data: bytes) -> State:
    """The state in today's format, whichever it was saved in. Arrays are read-only views."""
    if len(data) < _START.size or data[: len(_MAGIC)] != _MAGIC:
        raise SnapshotError("it is not a stream_lda snapshot")
    _, version, length, checksum = _START.unpack_from(data)
    if not 1 <= version <= FORMAT:
        raise SnapshotError(f"it has format {version} and this release has {FORMAT}: upgrade")
    body = memoryview(data)[_START.size :]
    if xxhash.xxh3_64_intdigest(body) != checksum or length > _MAX_HEADER:
        raise SnapshotError("its checksum is wrong: it is damaged or cut short")
    try:
        header, arrays = msgspec.json.decode(body[:length], type=_Header), {}
        for name, (dtype, shape) in header.arrays.items():
            arrays[name] = np.frombuffer(body, dtype, math.prod(shape), length).reshape(shape)
            length += arrays[name].nbytes
    except (ValueError, OverflowError, RecursionError) as error:
        raise SnapshotError(f"its header is invalid: {error}") from None
    return migrated(header.values | arrays, version)


def read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise SnapshotError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    return path.read_bytes()
