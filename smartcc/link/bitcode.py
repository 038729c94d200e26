"""The top-level assembly of an LLVM bitcode file, read from the first records of its module."""

from __future__ import annotations

MAGIC = b"BC\xc0\xde"
_ENTER_BLOCK, _PLAIN_RECORD = 1, 3
_MODULE_BLOCK, _ASSEMBLY_RECORD = 8, 4


class _Bits:
    def __init__(self, content: bytes) -> None:
        self._content, self.at = content, 8 * len(MAGIC)

    def fixed(self, width: int) -> int:
        start, shift = divmod(self.at, 8)
        self.at += width
        if self.at > 8 * len(self._content):
            raise ValueError("the bitcode is cut short")
        chunk = self._content[start : self.at // 8 + 1]
        return int.from_bytes(chunk, "little") >> shift & (1 << width) - 1

    def variable(self, width: int) -> int:
        number, shift, more = 0, 0, 1 << width - 1
        while (chunk := self.fixed(width)) & more:
            number |= (chunk ^ more) << shift
            shift += width - 1
        return number | chunk << shift


def top_level_assembly(content: bytes) -> bytes:
    """Return the module's top-level assembly. Raise ValueError if the bitcode is damaged.

    LLVM writes that record before any abbreviation, so reading stops at the first one.
    """
    bits, width = _Bits(content), 2
    while (entry := bits.fixed(width)) in (_ENTER_BLOCK, _PLAIN_RECORD):
        if entry == _ENTER_BLOCK:
            block, inner_width = bits.variable(8), bits.variable(4)
            bits.at += -bits.at % 32
            words = bits.fixed(32)
            if block == _MODULE_BLOCK:
                width = inner_width
            else:
                bits.at += 32 * words
        else:
            code = bits.variable(6)
            operands = [bits.variable(6) for _ in range(bits.variable(6))]
            if code == _ASSEMBLY_RECORD:
                return bytes(operands)
    return b""
