"""The search's inner loops as vector instructions: the costs of 32 frames or boxes at once.

numba's own vectoriser keeps these sums in memory. Written as LLVM vectors they stay in registers, and LLVM
fits them to whatever the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from xrapp.spatial.types import Floats, Ints

LANES = 32

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_INTS = ir.VectorType(_INT, LANES)
_FUSED = ("contract",)


def pack_boxes(low: Floats, high: Floats) -> Ints:
    """Keep the upper half of each float32 bound, rounded outwards. The search waits mostly for memory."""
    low_bits = (low.view(np.uint32) + np.uint32(0xFFFF) * (low < 0)) >> 16
    high_bits = (high.view(np.uint32) + np.uint32(0xFFFF) * (high > 0)) >> 16
    return (high_bits << 16 | low_bits).view(np.int32)


def _lane_costs(_: Any, blocks: Any, index: Any, terms: Any, limit: Any, out: Any, row: Any) -> Any:
    """Write the costs of `blocks[index]` to `out[row]`, and return a bit for each lane below `limit`.

    `blocks` (B, D, LANES) holds float32 points, or int32 boxes from `pack_boxes`. `terms` (D, 2) holds each
    dimension's query value and weight. A box costs what its nearest point does.
    """
    is_box = blocks.dtype == types.int32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, pairs, costs = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 2, 4)
        )
        dimensions = builder.extract_value(pairs.shape, 0)
        number = dimensions.type

        def vector_at(array: Any, position: Any) -> Any:
            return builder.gep(
                builder.bitcast(array.data, _VECTOR.as_pointer()), [position], source_etype=_VECTOR
            )

        def load(position: Any) -> Any:
            return builder.load(vector_at(data, position), align=4, typ=_VECTOR)

        def spread(value: Any) -> Any:
            first = builder.insert_element(_VECTOR(ir.Undefined), value, _INT(0))
            return builder.shuffle_vector(first, first, _INTS(None))

        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        start = builder.mul(arguments[1], dimensions)
        with cgutils.for_range(builder, dimensions) as loop:
            pair = builder.mul(loop.index, number(2))
            query, weight = (
                spread(builder.load(builder.gep(pairs.data, [builder.add(pair, number(k))]))) for k in (0, 1)
            )
            position = builder.add(start, loop.index)
            if is_box:
                packed = builder.bitcast(load(position), _INTS)
                low = builder.bitcast(builder.shl(packed, _INTS(16)), _VECTOR)
                high = builder.bitcast(builder.and_(packed, _INTS(-65536)), _VECTOR)
                nearest = builder.select(builder.fcmp_ordered(">", low, query), low, query)
                nearest = builder.select(builder.fcmp_ordered("<", high, nearest), high, nearest)
            else:
                nearest = load(position)
            gap = builder.fsub(nearest, query)
            term = builder.fmul(builder.fmul(gap, weight), gap, flags=_FUSED)
            builder.store(builder.fadd(builder.load(total), term, flags=_FUSED), total)
        sums = builder.load(total)
        builder.store(sums, vector_at(costs, arguments[5]), align=4)
        below = builder.fcmp_ordered("<", sums, spread(arguments[3]))
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(blocks, types.intp, terms, types.float32, out, types.intp), generate


def _lowest_bit(_: Any, bits: Any) -> Any:
    """Return the place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


lane_costs = intrinsic(_lane_costs)
lowest_bit = intrinsic(_lowest_bit)
