"""Declarations to bytes and back.

A writer follows a record's declaration. A reader follows the schema that a file holds: it passes over
fields that the declaration lacks, and gives those that the file lacks their defaults. Both are generated
as Python source, as dataclasses are, so that a tick pays for no walk over the fields. That source holds
only numbers and names of our own, and no text of the file's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from xrapp.recording import cdr
from xrapp.recording.cdr import Decoder, Fixed, Memo, Writer
from xrapp.recording.schemas import SEQUENCE, Line, Types, line_of
from xrapp.tracking.fields import SIDE, Array, Field, Many, Maybe, One, Pair, Record

Reader: TypeAlias = Callable[[Decoder], Any]

_DEEPEST = 16


def encode(record: Record, value: Any, memo: Memo | None = None) -> list[bytes]:
    """Return a message in pieces, which another thread can join.

    Calls that share `memo` encode a peer or a thing at rest only once.
    """
    pieces = [cdr.HEADER]
    _writer(record)(value, pieces.append, 0, {} if memo is None else memo)
    return pieces


def prepare(record: Record) -> None:
    """Do the slow part of the first `encode`."""
    _writer(record)


def packed(record: Record, value: Any, side: int = 0) -> bytes:
    """Return what reading gives for a record that `is_packed`."""
    pieces: list[bytes] = []
    _writer(record)(value, pieces.append, 0, {}, side)  # type: ignore[call-arg]
    return pieces[0]


def unpacked(record: Record, data: bytes) -> Any:
    """Invert `packed`."""
    value = _own_reader(record)(Decoder(cdr.HEADER + data))
    return value[1] if SIDE in record.fields else value


@cache
def packed_dtype(record: Record) -> np.dtype[Any]:
    """Return the layout of a record whose fields make one run of fixed size."""
    return Fixed(_lines(record)).dtype


def reader(record: Record, types: Types) -> Reader:
    """Return what decodes a whole message by a file's `types`. Raise ValueError if they make no sense."""
    lines, wanted = types.get(record.name, ()), {field.name for field in record.stored}
    last = max((index for index, line in enumerate(lines) if line.name in wanted), default=0)
    return _Readers(types).of(record, lines[: last + 1])


class _Source:
    """A function in the making, and the objects that it refers to."""

    def __init__(self, signature: str) -> None:
        self.lines, self._names = [f"def function({signature}):"], dict[str, Any]()

    def name(self, value: Any) -> str:
        self._names[name := f"_{len(self._names)}"] = value
        return name

    def add(self, *lines: str) -> None:
        self.lines += [f"    {line}" for line in lines]

    def compiled(self, title: str) -> Any:
        exec(compile("\n".join(self.lines), f"<{title}>", "exec"), self._names)
        return self._names["function"]


def _lines(record: Record) -> tuple[Line, ...]:
    return tuple(map(line_of, record.stored))


def _runs(lines: Sequence[Line]) -> Iterator[Fixed | Line]:
    """Join neighbours of fixed size where no padding falls between them."""
    run: list[Line] = []
    for line in lines:
        is_fixed = line.kind in cdr.CODES and line.length != SEQUENCE
        if run and not (is_fixed and cdr.width(line.kind) <= cdr.width(run[-1].kind)):
            yield Fixed(run)
            run = []
        if is_fixed:
            run.append(line)
        else:
            yield line
    if run:
        yield Fixed(run)


def _is_spread(line: Line) -> bool:
    return line.kind == "float64" and line.length > 0


@cache
def _writer(record: Record) -> Writer:
    source = _Source("value, append, size, memo, side=0")
    source.add(*_writing(record, source, "value", "side"), "return size")
    return source.compiled(f"write {record.name}")


def _writing(record: Record, source: _Source, value: str, side: str) -> Iterator[str]:
    """Yield the statements that write the variable `value`. Those of the records in it stand in place."""

    def got(field: Field) -> str:
        if field is SIDE:
            return side
        text = (
            f"{source.name(field.get)}({value})"
            if callable(field.get)
            else f"{value}.{field.get or field.name}"
        )
        if type(field).dump is Array.dump:
            return f"{text}.tobytes()"
        return f"{source.name(field.dump)}({text})" if field.dump else text

    for run in _runs(_lines(record)):
        if isinstance(run, Fixed):
            values = ("*" * _is_spread(line) + got(record[line.name]) for line in run.lines)
            yield _put(f"{source.name(run.packers)}[size & 7]({', '.join(values)})")
        elif isinstance(field := record[run.name], One):
            yield f"{value}_one = {got(field)}"
            yield from _writing(field.type, source, f"{value}_one", "0")
        elif isinstance(field, Many):
            yield f"{value}_items = {got(field)}"
            yield from _writing_sequence(field, source, f"{value}_items")
        elif run.kind == "string":
            short, long = source.name(cdr.short_text), source.name(cdr.text)
            yield _put(f"({short} if len(text := {got(field)}) <= {cdr.SHORT} else {long})(text, size & 3)")
        else:
            yield _put(f"{source.name(cdr.numbers)}({got(field)}, {cdr.width(run.kind)}, size)")


def _put(data: str) -> str:
    return f"append(data := {data}); size += len(data)"


def _writing_sequence(field: Many, source: _Source, items: str) -> Iterator[str]:
    def count(number: str) -> str:
        return _put(f"{source.name(cdr.COUNTS)}[size & 3]({number})")

    def each(head: str, item: str, side: str = "0") -> list[str]:
        return [head, *(f"    {line}" for line in _writing(field.type, source, item, side))]

    if isinstance(field, Maybe):
        yield count(f"{items} is not None")
        yield from each(f"if {items} is not None:", items)
    elif isinstance(field, Pair):
        yield count(f"({items}[0] is not None) + ({items}[1] is not None)")
        yield f"for {items}_side, {items}_item in enumerate({items}):"
        lines = each(f"if {items}_item is not None:", f"{items}_item", f"{items}_side")
        yield from (f"    {line}" for line in lines)
    elif field.recurs:
        first = _lines(field.type)[0]
        alignment = cdr.width(first.kind) if first.kind in cdr.CODES and first.length != SEQUENCE else 1
        recurring, write = source.name(cdr.write_recurring), source.name(_writer(field.type))
        yield count(f"len({items})")
        yield f"if {items}: size = {recurring}({write}, {items}, {alignment}, append, size, memo)"
    else:
        yield count(f"len({items})")
        yield from each(f"for {items}_item in {items}:", f"{items}_item")


@cache
def _own_reader(record: Record) -> Reader:
    return _Readers({}).of(replace(record, is_packed=False), _lines(record))


class _Readers:
    """The readers for one file's types."""

    def __init__(self, types: Types) -> None:
        self._types, self._depth = types, 0
        self._made: dict[Record | str, Reader] = {}

    def of(self, record: Record, lines: Sequence[Line]) -> Reader:
        if not lines or self._depth > _DEEPEST:
            raise ValueError(f"its schema does not define {record.name[:80]}")
        if record.is_packed:
            return self._packed(record, lines)
        self._depth += 1
        source, fields = _Source("source"), {field.name: field for field in record.stored}
        if other := next((e for e in lines if e.name in fields and e != line_of(fields[e.name])), None):
            raise ValueError(f"its {record.name} has another type of {other.name}")
        values: dict[str, str] = {}
        for index, run in enumerate(_runs(lines)):
            if isinstance(run, Line):
                source.add(f"run{index} = {self._call(run, fields.get(run.name), source)}")
                values[run.name] = f"run{index}"
                continue
            source.add(f"run{index} = source.fixed({source.name(run)})")
            at = 0
            for line in run.lines:
                end = at + (line.length if _is_spread(line) else 1)
                values[line.name], at = f"run{index}[{at}{f':{end}' * _is_spread(line)}]", end

        def given(field: Field) -> str:
            if field.name not in values:
                return source.name(field.default)
            return f"{source.name(field.load)}({values[field.name]})" if field.load else values[field.name]

        made = f"{source.name(record.make)}({', '.join(f'{f.keyword}={given(f)}' for f in record.stored)})"
        source.add(f"return {given(SIDE)}, {made}" if SIDE in record.fields else f"return {made}")
        self._depth -= 1
        return source.compiled(f"read {record.name}")

    def _call(self, line: Line, field: Field | None, source: _Source) -> str:
        """Return the expression that reads a field of no fixed size."""
        if line.length > 0:
            raise ValueError("its schema has an array of strings or messages")
        if line.kind in cdr.CODES:
            return f"source.numbers({cdr.width(line.kind)})"
        read = source.name(Decoder.text if line.kind == "string" else self._nested(line.kind, field))
        if line.length != SEQUENCE:
            return f"{read}(source)"
        if isinstance(field, Maybe | Pair):
            return f"source.{'maybe' if isinstance(field, Maybe) else 'pair'}({read})"
        return f"source.{'recurring' if isinstance(field, Many) and field.recurs else 'each'}({read})"

    def _nested(self, name: str, field: Field | None) -> Reader:
        key = field.type if isinstance(field, One | Many) else name
        if key not in self._made:
            record = key if isinstance(key, Record) else Record(name, dict, ())
            self._made[key] = self.of(record, self._types.get(name, ()))
        return self._made[key]

    def _packed(self, record: Record, lines: Sequence[Line]) -> Reader:
        is_paired = SIDE in record.fields
        if tuple(lines) != _lines(record):
            read = self.of(replace(record, is_packed=False), lines)
            if is_paired:
                return lambda source: ((found := read(source))[0], packed(record, found[1], found[0]))
            return lambda source: packed(record, read(source))
        run = Fixed(lines)
        size, alignment = run.layout.size, run.alignment
        if is_paired:
            side_at = run.dtype.fields[SIDE.name][1]  # type: ignore[index]
            return lambda source: ((data := source.raw(size, alignment))[side_at], data)
        return lambda source: source.raw(size, alignment)
