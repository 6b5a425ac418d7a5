"""The streams beyond the pose, as one record at the end of a pose. It follows from their declarations.

Labels are too long for every pose, so they go in the sender's profile and a pose holds their checksum.
"""

import json
import struct
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from xrapp.errors import XrappError
from xrapp.net import wire
from xrapp.tracking.fields import Array, Field, Labels
from xrapp.tracking.stream import Stream
from xrapp.tracking.streams import OPTIONAL

Names: TypeAlias = tuple[str, ...]

_HEADER = struct.Struct("<BH")  # The stream's number, and the size of its sample.
_COUNT, _CHECKSUM = struct.Struct("<H"), struct.Struct("<I")


def encode_optional(samples: Mapping[Stream, Any]) -> bytes:
    parts = []
    for stream, sample in samples.items():
        data = b"".join(_encoded(field, field.value(sample)) for field in stream.record.stored)
        parts += [_HEADER.pack(OPTIONAL.index(stream), len(data)), data]
    return b"".join(parts)


def decode_optional(data: bytes, labels: Mapping[int, Names]) -> dict[Stream, Any]:
    """Return the samples that make sense. A stream that this version lacks is passed over."""
    samples, at = {}, 0
    while at + _HEADER.size <= len(data):
        number, size = _HEADER.unpack_from(data, at)
        at += _HEADER.size + size
        try:
            record = OPTIONAL[number].record
            sample = record.settled(record.made(_values(record.stored, data[at - size : at], labels)))
        except (struct.error, ValueError, LookupError, XrappError):
            continue
        if sample is not None:
            samples[OPTIONAL[number]] = sample
    return samples


def labels_of(samples: Mapping[Stream, Any]) -> dict[Field, Names]:
    fields = ((field, sample) for stream, sample in samples.items() for field in stream.record.fields)
    return {field: field.value(sample) for field, sample in fields if isinstance(field, Labels)}


def encode_labels(labels: Mapping[Field, Names]) -> bytes:
    return json.dumps(list(labels.values()), ensure_ascii=False).encode(errors="replace")


def decode_labels(data: bytes) -> dict[int, Names]:
    """Return each row of labels by its checksum."""
    try:
        return {_checksum(names): names for names in map(tuple, json.loads(data))}
    except (ValueError, TypeError, RecursionError):
        raise wire.Malformed from None


@lru_cache(maxsize=64)
def _checksum(names: Names) -> int:
    return zlib.crc32("\n".join(names).encode(errors="replace"))


def _encoded(field: Field, value: Any) -> bytes:
    if isinstance(field, Labels):
        return _CHECKSUM.pack(_checksum(value))
    if isinstance(field, Array):
        return _COUNT.pack(value.size) + value.astype("<f2").tobytes()
    return np.array(value, "<f4").tobytes()


def _values(fields: tuple[Field, ...], data: bytes, labels: Mapping[int, Names]) -> Iterator[Any]:
    at = 0
    for field in fields:
        if isinstance(field, Labels):
            yield labels[_CHECKSUM.unpack_from(data, at)[0]]
            at += _CHECKSUM.size
        elif isinstance(field, Array):
            values = np.frombuffer(data, "<f2", _COUNT.unpack_from(data, at)[0], at + _COUNT.size)
            yield values.reshape(field.shape)
            at += _COUNT.size + values.nbytes
        else:
            yield field.join(np.frombuffer(data, "<f4", field.size, at).squeeze())
            at += 4 * field.size
