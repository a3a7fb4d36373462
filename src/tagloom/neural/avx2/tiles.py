"""The innermost loops of two matrix products, as vector instructions that the compiler would not choose by itself.

Each fills `ROWS` rows and `COLUMNS` columns of the result, whose rows are `width` numbers apart. The left operand's
rows are read four bytes at a time, and the right one holds the matching four bytes of each column side by side.
Arrays are given by their addresses.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

ROWS, COLUMNS = 6, 16  # a tile's 12 sums and its operands fill the 16 registers
CHUNK = 128
BYTES, SHORTS, INTS = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))
FLOATS = ir.VectorType(ir.FloatType(), 8)
CELLS = list(product(range(ROWS), range(2)))  # a row of a tile takes two registers


class _Code:
    """Writes instructions. A place is an address, an index, the bytes in one step of the index, and an offset."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def at(self, kind: ir.Type, address: Any, index: Any, stride: int, offset: int = 0) -> Any:
        b = self.builder
        distance = b.add(b.mul(index, index.type(stride)), index.type(offset))
        return b.bitcast(
            b.gep(b.inttoptr(address, BYTES.element.as_pointer()), [distance]), kind.as_pointer()
        )

    def load(self, kind: ir.Type, *place: Any) -> Any:
        return self.builder.load(self.at(kind, *place), align=1)

    def spread(self, kind: ir.VectorType, *place: Any) -> Any:
        one = self.builder.insert_element(kind(None), self.load(kind.element, *place), INTS.element(0))
        return self.builder.shuffle_vector(one, one, INTS(None))

    def call(self, name: str, result: ir.Type, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, operands)

    def sums(
        self, name: str, kind: ir.Type, starts: list[Any], left: Any, right: Any, steps: Any
    ) -> dict[Any, Any]:
        """Add to `starts` the results of an instruction that multiplies numbers of a `kind`, and adds pairs."""
        b = self.builder
        sums = {(row, half): cgutils.alloca_once_value(b, starts[half]) for row, half in CELLS}
        rows = [b.add(left, b.mul(steps, steps.type(4 * row))) for row in range(ROWS)]
        with cgutils.for_range(b, steps) as step:
            halves = [self.load(kind, right, step.index, 64, 32 * half) for half in range(2)]
            for row, half in CELLS:
                four = b.bitcast(self.spread(INTS, rows[row], step.index, 4), kind)
                products = self.call(f"x86.avx2.{name}", starts[half].type, four, halves[half])
                b.store(b.add(b.load(sums[row, half]), products), sums[row, half])
        return {cell: b.load(sums[cell]) for cell in CELLS}


def _of_addresses(write: Callable[..., None], count: int) -> tuple[Any, Any]:
    return types.void(*[types.intp] * count), lambda _, builder, __, values: write(_Code(builder), *values)


@intrinsic
def byte_tile(
    _: Any, left: Any, sizes: Any, right: Any, starts: Any, scales: Any, out: Any, width: Any, chunks: Any
) -> Any:
    """Add to float32 the products of unsigned and signed bytes. Sums have 16 bits, and are widened once a chunk."""

    def write(
        code: _Code,
        left: Any,
        sizes: Any,
        right: Any,
        starts: Any,
        scales: Any,
        out: Any,
        width: Any,
        chunks: Any,
    ) -> None:
        b, number = code.builder, chunks.type
        with cgutils.for_range(b, chunks) as loop:
            chunk = loop.index
            sums = code.sums(
                "pmadd.ub.sw",
                BYTES,
                [code.load(SHORTS, starts, chunk, 64, 32 * half) for half in range(2)],
                b.add(left, b.mul(chunk, number(ROWS * CHUNK))),
                b.add(right, b.mul(chunk, number(COLUMNS * CHUNK))),
                number(CHUNK // 4),
            )
            for row, half in CELLS:
                wide = b.sitofp(
                    code.call("x86.avx2.pmadd.wd", INTS, sums[row, half], SHORTS([1] * 16)), FLOATS
                )
                wide = b.fmul(wide, code.load(FLOATS, scales, chunk, 64, 32 * half))
                size = code.spread(FLOATS, sizes, chunk, 4 * ROWS, 4 * row)
                total = code.at(FLOATS, out, width, 4 * row, 32 * half)
                b.store(
                    code.call("fmuladd.v8f32", FLOATS, wide, size, b.load(total, align=1)), total, align=1
                )

    return _of_addresses(write, 8)


@intrinsic
def short_tile(_: Any, left: Any, right: Any, out: Any, width: Any, pairs: Any) -> Any:
    """Store as int32 the products of int16."""

    def write(code: _Code, left: Any, right: Any, out: Any, width: Any, pairs: Any) -> None:
        for (row, half), total in code.sums("pmadd.wd", SHORTS, [INTS(None)] * 2, left, right, pairs).items():
            code.builder.store(total, code.at(INTS, out, width, 4 * row, 32 * half), align=1)

    return _of_addresses(write, 5)
