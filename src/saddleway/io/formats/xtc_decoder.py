"""Decode the coordinates of XTC frames, as far as the last atom that is asked for.

The format rounds coordinates to integers, and writes the atoms in order as one stream of bits, in groups:

1. One atom in full, measured from the lowest corner of the frame's bounding box.
2. One bit. If it is set, five more follow: three times the number of near atoms, plus 0, 1 or 2 for a step that gets
   narrower, stays or gets wider after this group. Otherwise the group has as many near atoms as the one before.
3. The near atoms, each as a step from the one written before it. The first of them precedes the full atom in the
   molecule, which puts the oxygen of a water between its hydrogens in the stream.

An atom or a step is one number with three digits of mixed radix, written with its lowest byte first. Where a group
ends does not depend on its coordinates, so groups without a wanted atom are passed over.

Positions in the stream are unsigned, which spares Numba's test for negative indices and lets it merge byte loads.
"""

import numpy as np
from numpy import int64, uint64

from saddleway.io.formats.byte_ranges import float_at, word_at
from saddleway.parallel import kernel
from saddleway.store import Array

MAGIC, LARGE_MAGIC = 1995, 2023
"""The first word of a frame. Frames with the second count their bytes in 64 bits."""
MOST_PLAIN_ATOMS = 9
"""Frames with no more atoms hold plain floats."""
PLAIN_HEADER, HEADER, LARGE_HEADER = 56, 92, 96
"""Bytes before the coordinates."""
ATOMS, STEP, TIME, BOX, ATOMS_AGAIN = 4, 8, 12, 16, 52
"""The byte of the header at which each field starts."""
PRECISION, LOWEST, HIGHEST, STEP_BITS, LENGTH = 56, 60, 72, 84, 88
"""The same for the fields that only compressed frames have."""

FEWEST_STEP_BITS, MOST_STEP_BITS = 9, 72
STEP_RADIX = np.floor(2 ** (np.arange(MOST_STEP_BITS + 1) / 3)).astype(int64)
"""For each width of a step in bits, how many values each of its three digits can take."""
STEP_RADIX[[37, 57, 69]] = 5060, 2**19 - 1, 2**23 - 1  # where the format departs from the cube root
LARGEST_RADIX = 2**24 - 1
"""If the bounding box is wider, the coordinates of a full atom are three separate numbers."""
SHORT_BITS = 50
"""A number with no more bits comes from one load, and is divided exactly in double precision."""
LARGEST_GROUP = 11
"""Atoms: a full one, and the ten near ones that five bits can announce."""
MARGIN = 32
"""Bytes that must exist after a frame's: 8 are loaded for the flags, up to 13 past the last whole group."""
ODD_BYTES, ODD_PAIRS = uint64(0x00FF00FF00FF00FF), uint64(0x0000FFFF0000FFFF)

SOUND, NEEDS_MORE, BAD_HEADER, BAD_STREAM = range(4)
Triple = tuple[int, int, int]


@kernel
def frame_layout(data: Array, start: int, n_atoms: int) -> tuple[int, int]:
    """The bytes of header and of coordinates in the frame at `start`; zeros if no frame of `n_atoms` starts there.

    `data` must go on for `LARGE_HEADER` bytes.
    """
    magic = word_at(data, start)
    counts_agree = word_at(data, start + ATOMS) == word_at(data, start + ATOMS_AGAIN) == n_atoms
    if not counts_agree or (magic != MAGIC and magic != LARGE_MAGIC):
        return 0, 0
    if n_atoms <= MOST_PLAIN_ATOMS:
        return PLAIN_HEADER, 12 * n_atoms
    header = HEADER if magic == MAGIC else LARGE_HEADER
    length = word_at(data, start + header - 4) & 0xFFFFFFFF
    if magic == LARGE_MAGIC:
        length |= word_at(data, start + LENGTH) << 32
    return (header, length) if 0 <= length <= 14.4 * n_atoms else (0, 0)  # the writer's buffer is no larger


@kernel
def _window(data: Array, bit: uint64) -> uint64:
    """The bits of the stream from `bit` on, the first of them highest."""
    window = uint64(0)
    for byte in range(8):
        window |= uint64(data[(bit >> uint64(3)) + uint64(byte)]) << uint64(56 - 8 * byte)
    return window << (bit & uint64(7))


@kernel
def _plain_number(window: uint64, n_bits: int) -> int:
    """The number in the first bits of a window, with its highest bit first."""
    return int(int64(window >> uint64(64 - n_bits)))


@kernel
def _reversed_bytes(word: uint64) -> uint64:
    """Swap bytes, then pairs, then halves, which the compiler knows as one instruction."""
    word = (word & ODD_BYTES) << uint64(8) | word >> uint64(8) & ODD_BYTES
    word = (word & ODD_PAIRS) << uint64(16) | word >> uint64(16) & ODD_PAIRS
    return word << uint64(32) | word >> uint64(32)


@kernel
def _low_byte_first(window: uint64, n_bits: int) -> int:
    """The number in the first 1 to `SHORT_BITS` bits of a window. Its last, highest byte may be short."""
    whole = uint64((n_bits - 1) & ~7)
    highest = window << whole >> (uint64(64 - n_bits) + whole)
    return int(int64(_reversed_bytes(window) & ((uint64(1) << whole) - uint64(1)) | highest << whole))


@kernel
def _digits(number: int, radix_y: int, radix_z: int) -> Triple:
    """The x, y and z of `number` = (x `radix_y` + y) `radix_z` + z.

    Multiplying is faster than dividing. Adding a half keeps the rounding error from crossing a whole number.
    """
    xy = int((number + 0.5) * (1 / radix_z))
    x = int((number + 0.5) * (1 / (radix_y * radix_z)))
    return x, xy - x * radix_y, number - xy * radix_z


@kernel
def _long_digits(low_window: uint64, high_window: uint64, n_bits: int, radix_y: int, radix_z: int) -> Triple:
    """`_digits` of a number of up to 72 bits, by long division. The second window starts 32 bits after the first."""
    upper, carry = divmod(_low_byte_first(high_window, n_bits - 32), radix_z)
    lower, z = divmod(carry << 32 | _low_byte_first(low_window, 32), radix_z)
    upper, carry = divmod(upper, radix_y)
    lower, y = divmod(carry << 32 | lower, radix_y)
    return upper << 32 | lower, y, z


@kernel
def _bit_length(number: int) -> int:
    n_bits = 0
    while number >> n_bits:
        n_bits += 1
    return n_bits


@kernel
def _full_atom_bits(size_x: int, size_y: int, size_z: int) -> Triple:
    """The widths of a full atom's three numbers, or the width of its one number and two zeros."""
    if max(size_x, size_y, size_z) > LARGEST_RADIX:
        return _bit_length(size_x), _bit_length(size_y), _bit_length(size_z)
    area = size_x * size_y
    volume_high = (area >> 24) * size_z + ((area & 0xFFFFFF) * size_z >> 24)  # the volume itself may take 72 bits
    return 24 + _bit_length(volume_high) if volume_high else _bit_length(area * size_z), 0, 0


@kernel
def _unpack(data: Array, start: int, stop: int, size: Triple, step_bits: int, next_wanted: Array, grid: Array) -> int:
    """Decode the stream in `data[start:stop]` into `grid`, of shape (atoms, 3), and return the count of atoms passed.

    The count is short if the bytes run out, and negative if the stream is impossible.
    """
    bits_x, bits_y, bits_z = _full_atom_bits(size[0], size[1], size[2])
    full_bits = bits_x + bits_y + bits_z
    bit, atom, n_near = uint64(8 * start), 0, 0
    while atom < len(next_wanted):
        full_at = bit
        bit += uint64(full_bits)
        flags = _plain_number(_window(data, bit), 6)
        change, near_at = 0, bit + uint64(1)
        if flags >= 32:
            n_near = (flags - 32) // 3
            change, near_at = flags - 32 - 3 * n_near - 1, bit + uint64(6)
        if not FEWEST_STEP_BITS <= step_bits <= MOST_STEP_BITS and n_near:
            return -1
        bit = near_at + uint64(n_near * step_bits)
        if bit > uint64(8 * stop):
            break

        if next_wanted[uint64(atom)] <= atom + n_near:
            window = _window(data, full_at)
            if bits_y:
                x = _plain_number(window, bits_x)
                y = _plain_number(_window(data, full_at + uint64(bits_x)), bits_y)
                z = _plain_number(_window(data, full_at + uint64(bits_x + bits_y)), bits_z)
            elif full_bits > SHORT_BITS:
                x, y, z = _long_digits(window, _window(data, full_at + uint64(32)), full_bits, size[1], size[2])
            else:
                x, y, z = _digits(_low_byte_first(window, full_bits), size[1], size[2])
            row = uint64(atom + min(n_near, 1))
            grid[row, 0], grid[row, 1], grid[row, 2] = x, y, z

            for near in range(n_near):
                radix, window = STEP_RADIX[uint64(step_bits)], _window(data, near_at)
                if step_bits > SHORT_BITS:
                    dx, dy, dz = _long_digits(window, _window(data, near_at + uint64(32)), step_bits, radix, radix)
                else:
                    dx, dy, dz = _digits(_low_byte_first(window, step_bits), radix, radix)
                x, y, z = x + dx - (radix >> 1), y + dy - (radix >> 1), z + dz - (radix >> 1)
                row = uint64(atom + near + min(near, 1))
                grid[row, 0], grid[row, 1], grid[row, 2] = x, y, z
                near_at += uint64(step_bits)
        atom += n_near + 1
        step_bits += change
    return atom


@kernel
def decode_frames(
    data: Array, starts: Array, stops: Array, n_atoms: int, atoms: Array, next_wanted: Array, xyz: Array, boxes: Array
) -> tuple[int, int]:
    """Decode compressed frames into Å. No content of `data` can make this read or write out of bounds.

    Parameters
    ----------
    data, starts, stops
        Bytes, and the part of them that holds each frame or its beginning. `MARGIN` bytes follow the last stop.
    n_atoms
        Of a whole frame.
    atoms
        The wanted atoms, in any order.
    next_wanted
        For each atom up to the last wanted one, the first wanted atom that does not precede it.
    xyz, boxes
        Filled with coordinates of shape (frames, wanted atoms, 3) and box vectors of shape (frames, 9).

    Returns
    -------
    `SOUND` or what is wrong, and the frame at which decoding stopped.
    """
    grid = np.empty((len(next_wanted) + LARGEST_GROUP, 3), int64)
    for frame in range(len(starts)):
        start = starts[frame]
        if stops[frame] - start < LARGE_HEADER:
            return NEEDS_MORE, frame
        header, length = frame_layout(data, start, n_atoms)
        low_x, low_y, low_z = _three_words(data, start + LOWEST)
        high_x, high_y, high_z = _three_words(data, start + HIGHEST)
        size = high_x - low_x + 1, high_y - low_y + 1, high_z - low_z + 1
        precision = float_at(data, start + PRECISION)
        if not header or min(size) < 1 or not 0 < precision < np.inf:
            return BAD_HEADER, frame

        end = start + header + length
        step_bits = word_at(data, start + STEP_BITS)
        n_passed = _unpack(data, start + header, min(end, stops[frame]), size, step_bits, next_wanted, grid)
        if not len(next_wanted) <= n_passed <= n_atoms:
            return NEEDS_MORE if 0 <= n_passed <= n_atoms and stops[frame] < end else BAD_STREAM, frame

        # Rounding to nm first, and then to Å, gives the same bits as other readers.
        spacing, ten, outside = np.float32(1) / precision, np.float32(10), 0
        for column in range(len(atoms)):
            atom = uint64(atoms[column])
            x, y, z = grid[atom, 0], grid[atom, 1], grid[atom, 2]
            outside |= x | y | z | (size[0] - 1 - x) | (size[1] - 1 - y) | (size[2] - 1 - z)
            xyz[frame, column, 0] = np.float32(x + low_x) * spacing * ten
            xyz[frame, column, 1] = np.float32(y + low_y) * spacing * ten
            xyz[frame, column, 2] = np.float32(z + low_z) * spacing * ten
        if outside < 0:
            return BAD_STREAM, frame
        for entry in range(9):
            boxes[frame, entry] = float_at(data, start + BOX + 4 * entry) * ten
    return SOUND, len(starts)


@kernel
def _three_words(data: Array, place: int) -> Triple:
    return word_at(data, place), word_at(data, place + 4), word_at(data, place + 8)
