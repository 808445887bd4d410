"""Remove translation and rotation by least squares."""

import numpy as np

from saddleway.errors import require
from saddleway.parallel import for_blocks, kernel, summing_kernel
from saddleway.store import Array, read_only


def superpose(xyz: Array, reference: Array, atoms: Array | None = None) -> Array:
    """A copy of frames of shape (n, atoms, 3), each moved onto `reference`.

    With `atoms`, only those are fitted, to as many reference positions, and the others are carried along.
    """
    atoms = np.arange(xyz.shape[1]) if atoms is None else atoms
    require(reference.shape == (len(atoms), 3), f"Cannot fit {len(atoms)} atoms on {len(reference)}.")
    xyz, centre = read_only(np.ascontiguousarray(xyz, np.float32)), reference.mean(axis=0, dtype=float)
    fitted, target, atoms = np.empty_like(xyz), reference - centre, atoms.astype(np.uint64)
    for_blocks(lambda rows: _superpose(xyz[rows], atoms, target, centre, fitted[rows]), len(xyz), 2048)
    return fitted


def superpose_each(xyz: Array, references: Array) -> Array:
    """A copy of frames of shape (n, atoms, 3), each moved onto its own one of `references`, of the same shape."""
    xyz, centres = read_only(np.ascontiguousarray(xyz, np.float32)), references.mean(axis=1, dtype=float)
    fitted, targets = np.empty(xyz.shape, np.float32), np.ascontiguousarray(references - centres[:, None])
    _superpose_each(xyz, np.arange(xyz.shape[1], dtype=np.uint64), targets, np.ascontiguousarray(centres), fitted)
    return fitted


def mean_structure(xyz: Array, tolerance: float = 1e-4, atoms: Array | None = None) -> Array:
    """Superpose on the mean until it moves less than `tolerance` Å, starting from the first frame's orientation.

    With `atoms`, only those are fitted, and the others are carried along.
    """
    if atoms is not None:
        return superpose(xyz, mean_structure(xyz[:, atoms], tolerance), atoms).mean(axis=0, dtype=float)
    mean = xyz[0] - xyz[0].mean(axis=0, dtype=float)
    for _ in range(50):
        earlier, mean = mean, superpose(xyz, mean).mean(axis=0, dtype=float)
        if np.square(mean - earlier).sum(axis=1).mean() < tolerance**2:
            break
    return mean


@kernel
def _superpose_each(xyz: Array, atoms: Array, targets: Array, centres: Array, fitted: Array) -> None:
    for frame in range(len(xyz)):
        _superpose(xyz[frame : frame + 1], atoms, targets[frame], centres[frame], fitted[frame : frame + 1])


@summing_kernel
def _superpose(xyz: Array, atoms: Array, target: Array, centre: Array, fitted: Array) -> None:
    work = np.empty((2, 4, 4))
    for frame in range(len(xyz)):
        cx = cy = cz = xx = xy = xz = yx = yy = yz = zx = zy = zz = 0.0
        for k in range(len(atoms)):  # `target` is centred, so the frame need not be
            x, y, z = xyz[frame, atoms[k], 0], xyz[frame, atoms[k], 1], xyz[frame, atoms[k], 2]
            tx, ty, tz = target[k, 0], target[k, 1], target[k, 2]
            cx, cy, cz = cx + x, cy + y, cz + z
            xx, xy, xz = xx + x * tx, xy + x * ty, xz + x * tz
            yx, yy, yz = yx + y * tx, yy + y * ty, yz + y * tz
            zx, zy, zz = zx + z * tx, zy + z * ty, zz + z * tz
        # Horn (1987): the best rotation is the quaternion that is this matrix's leading eigenvector.
        m = work[0]
        m[0, 0], m[1, 1], m[2, 2], m[3, 3] = xx + yy + zz, xx - yy - zz, yy - xx - zz, zz - xx - yy
        m[0, 1], m[0, 2], m[0, 3], m[1, 2], m[1, 3], m[2, 3] = yz - zy, zx - xz, xy - yx, xy + yx, zx + xz, yz + zy
        w, a, b, c = _leading_eigenvector(m, work[1])
        cx, cy, cz = cx / len(atoms), cy / len(atoms), cz / len(atoms)
        xx, xy, xz = 1 - 2 * (b * b + c * c), 2 * (a * b - w * c), 2 * (a * c + w * b)
        yx, yy, yz = 2 * (a * b + w * c), 1 - 2 * (a * a + c * c), 2 * (b * c - w * a)
        zx, zy, zz = 2 * (a * c - w * b), 2 * (b * c + w * a), 1 - 2 * (a * a + b * b)
        tx, ty, tz = centre[0], centre[1], centre[2]
        for atom in range(xyz.shape[1]):
            x, y, z = xyz[frame, atom, 0] - cx, xyz[frame, atom, 1] - cy, xyz[frame, atom, 2] - cz
            fitted[frame, atom, 0] = xx * x + xy * y + xz * z + tx
            fitted[frame, atom, 1] = yx * x + yy * y + yz * z + ty
            fitted[frame, atom, 2] = zx * x + zy * y + zz * z + tz


@kernel
def _leading_eigenvector(m: Array, squared: Array) -> tuple[float, float, float, float]:
    """Of the traceless symmetric 4 × 4 matrix whose upper triangle is given, by squaring until it is a projector."""
    norm = 1e-30
    for i in range(4):
        for j in range(4):
            m[j, i] = m[min(i, j), max(i, j)]
            norm += m[j, i] ** 2
    for i in range(4):
        m[i, i] += np.sqrt(norm)  # now no eigenvalue is negative
    for _ in range(40):
        scale = 1 / (m[0, 0] + m[1, 1] + m[2, 2] + m[3, 3]) ** 2
        for i in range(4):
            for j in range(4):
                squared[i, j] = scale * (m[i, 0] * m[0, j] + m[i, 1] * m[1, j] + m[i, 2] * m[2, j] + m[i, 3] * m[3, j])
        m, squared = squared, m
        if m[0, 0] + m[1, 1] + m[2, 2] + m[3, 3] > 1 - 1e-5:
            break
    k = 0
    for i in range(1, 4):
        k = i if m[i, i] > m[k, k] else k
    length = np.sqrt(m[k, 0] ** 2 + m[k, 1] ** 2 + m[k, 2] ** 2 + m[k, 3] ** 2)
    return m[k, 0] / length, m[k, 1] / length, m[k, 2] / length, m[k, 3] / length
