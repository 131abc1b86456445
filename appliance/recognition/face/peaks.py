"""Where a nose might be: the places where a scan juts out most, whichever way it is turned."""

import numpy as np

from appliance.recognition.compiled import Floats, Ints, kernel, read_only
from appliance.recognition.face.resample import is_measured

SAMPLE_MM = 7.0  # about 300 samples on a face
MOST_SAMPLES = 1 << 19  # 25 square metres of surface
REACH_MM = 28.0  # from a nose tip, this takes in the cheeks
LEAST_JUT_MM = 3.5  # the flattest noses stand out about twice this far
WHOLE_NEIGHBOURHOOD = 70  # samples within that reach of a nose tip
APART_MM = 14.0  # any further, and full lips would hide a flat nose
_BITS = 21  # of a cell's key, for each axis


@kernel
def _key(x: float, y: float, z: float, size_mm: float) -> int:
    middle = 1 << (_BITS - 1)
    i, j, k = np.int32(x / size_mm + middle), np.int32(y / size_mm + middle), np.int32(z / size_mm + middle)
    return (int(i) << (2 * _BITS)) + (int(j) << _BITS) + int(k)


def extent(vertices: Floats) -> float:
    """The longest side of the box around the measured vertices, leaving out stray ones."""
    some = vertices[:: len(vertices) // 5000 + 1]
    some = some[np.isfinite(some).all(1)]
    some = some[some.any(1)].astype(np.float64)
    return float(np.ptp(np.quantile(some, (0.02, 0.98), axis=0), axis=0).max()) if len(some) else 0.0


def thin(vertices: Floats) -> Floats:
    """The mean of the measured vertices in each small cube, so that mesh density stops mattering."""
    for room in (MOST_SAMPLES >> 6, MOST_SAMPLES >> 3, MOST_SAMPLES):  # a small table stays in the cache
        samples = _cube_means(read_only(vertices), room)
        if len(samples) < room:
            break
    return samples


@kernel
def _cube_means(vertices: Floats, room: int) -> Floats:
    slots = np.full(8 * room, -1, np.int32)
    keys = np.empty(room, np.int64)
    sums = np.zeros((room, 4))
    count = 0
    for i, key in enumerate(_keys(vertices, SAMPLE_MM)):
        x, y, z = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        if not is_measured(x, y, z):
            continue
        slot = np.uint32(((key * 0x2545F4914F6CDD1D) >> 40) & (len(slots) - 1))
        while slots[slot] >= 0 and keys[np.uint32(slots[slot])] != key:
            slot = np.uint32((slot + 1) & (len(slots) - 1))
        if slots[slot] < 0:
            if count == room:
                break
            slots[slot], keys[count] = count, key
            count += 1
        cube = np.uint32(slots[slot])
        sums[cube, 0] += x
        sums[cube, 1] += y
        sums[cube, 2] += z
        sums[cube, 3] += 1
    means = np.empty((count, 3), np.float32)
    for i in range(count):
        for axis in range(3):
            means[i, axis] = sums[i, axis] / sums[i, 3]
    return means


def peaks(samples: Floats, most: int) -> tuple[Floats, Floats]:
    """Up to `most` peaks, the most nose-like first: their places (N, 3) and the directions they point in."""
    keys = _keys(read_only(samples), REACH_MM)
    order = np.argsort(keys)
    samples = samples[order]
    promise, directions = _jut(samples, keys[order])
    proud = np.flatnonzero(promise > -np.inf)
    chosen = _keep_apart(samples, proud[np.argsort(-promise[proud])], most)
    return samples[chosen], directions[chosen]


@kernel
def _keys(samples: Floats, size_mm: float) -> Ints:
    keys = np.empty(len(samples), np.int64)
    for i in range(len(samples)):
        keys[i] = _key(samples[i, 0], samples[i, 1], samples[i, 2], size_mm)
    return keys


@kernel
def _first_at_least(keys: Ints, key: int) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low


@kernel
def _jut(samples: Floats, keys: Ints) -> tuple[Floats, Floats]:
    """`_above_plane` for every sample. The keys are sorted."""
    jut, normals = np.zeros(len(samples), np.float32), np.zeros((len(samples), 3), np.float32)
    near = np.empty((3, len(samples)), np.float32)
    count = 0
    for i in range(len(samples)):
        if i == 0 or keys[i] != keys[i - 1]:  # a new block: gather it and the 26 around it
            count = 0
            for run in range(9):
                key = keys[i] + ((run // 3 - 1) << (2 * _BITS)) + ((run % 3 - 1) << _BITS)
                j = _first_at_least(keys, key - 1)
                while j < len(keys) and keys[j] <= key + 1:
                    near[0, count], near[1, count], near[2, count] = (
                        samples[j, 0],
                        samples[j, 1],
                        samples[j, 2],
                    )
                    count, j = count + 1, j + 1
        jut[i], normals[i, 0], normals[i, 1], normals[i, 2] = _above_plane(near, count, samples[i])
    return jut, normals


@kernel
def _above_plane(near: Floats, count: int, point: Floats) -> tuple[float, float, float, float]:
    """How like a nose tip `point` is among its neighbours (-inf: not at all), and their plane's normal."""
    n = mx = my = mz = xx = xy = xz = yy = yz = zz = np.float32(0)
    px, py, pz = point[0], point[1], point[2]
    for j in range(count):
        x, y, z = px - near[0, j], py - near[1, j], pz - near[2, j]
        inside = np.float32(x * x + y * y + z * z < np.float32(REACH_MM**2))
        x, y, z = x * inside, y * inside, z * inside
        n, mx, my, mz = n + inside, mx + x, my + y, mz + z
        xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
    if n < 14:  # a stray speck
        return -np.inf, 0.0, 0.0, 1.0
    mx, my, mz = mx / n, my / n, mz / n
    xx, yy, zz = xx / n - mx * mx, yy / n - my * my, zz / n - mz * mz
    xy, xz, yz = xy / n - mx * my, xz / n - mx * mz, yz / n - my * mz
    a, b, c = np.float64(mx), np.float64(my), np.float64(mz)
    for _ in range(2):  # inverse iteration, by the adjugate, towards the axis of least spread
        a, b, c = (
            (yy * zz - yz * yz) * a + (xz * yz - xy * zz) * b + (xy * yz - xz * yy) * c,
            (xz * yz - xy * zz) * a + (xx * zz - xz * xz) * b + (xy * xz - xx * yz) * c,
            (xy * yz - xz * yy) * a + (xy * xz - xx * yz) * b + (xx * yy - xy * xy) * c,
        )
    length = np.sqrt(a * a + b * b + c * c) + 1e-30
    a, b, c = a / length, b / length, c / length
    jut = a * mx + b * my + c * mz
    if not jut > LEAST_JUT_MM:
        return -np.inf, a, b, c
    # Hair and torn edges jut too, but off-centre, and from thin or sparse surroundings.
    aside = np.sqrt(abs(mx * mx + my * my + mz * mz - jut * jut))
    thickness = np.sqrt(
        abs(a * a * xx + b * b * yy + c * c * zz + 2 * (a * b * xy + a * c * xz + b * c * yz))
    )
    return (jut - 0.7 * aside) * thickness * min(n, WHOLE_NEIGHBOURHOOD), a, b, c


@kernel
def gap_squared(a: Floats, b: Floats) -> float:
    return float((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@kernel
def _keep_apart(samples: Floats, ranked: Ints, most: int) -> Ints:
    chosen = np.empty(most, np.int64)
    count = 0
    for i in ranked:
        alone = True
        for j in chosen[:count]:
            alone &= gap_squared(samples[i], samples[j]) > APART_MM**2
        if alone:
            chosen[count] = i
            count += 1
            if count == most:
                break
    return chosen[:count]
