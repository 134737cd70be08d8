"""A decoder hook for Avro records framed as Confluent's serializers frame them.

    pip install fastavro
    export PYTHONPATH=examples AVRO_SCHEMAS=schemas STREAM_LDA_FEED__DECODER=avro_decoder:decode

The writer's schema with id 7 is read from `schemas/7.avsc`. Save it from the schema registry's
`/schemas/ids/7/schema` before producers start to use it: a record whose schema is missing is
rejected.
"""

import functools
import io
import os
import struct
from pathlib import Path

import fastavro

_FRAME = struct.Struct(">bI")  # a zero byte, then the schema's id


@functools.lru_cache(maxsize=256)
def _schema(schema_id: int):
    folder = Path(os.environ.get("AVRO_SCHEMAS", "schemas"))
    return fastavro.schema.load_schema(folder / f"{schema_id}.avsc")


def decode(value: bytes) -> dict:
    """The record as a dict, to which the field mapping is then applied."""
    magic, schema_id = _FRAME.unpack_from(value)
    if magic != 0:
        raise ValueError("not Confluent-framed Avro: the first byte is not zero")
    return fastavro.schemaless_reader(io.BytesIO(value[_FRAME.size :]), _schema(schema_id))
