"""ICC profiles written from the specification, and the colours that they stand for."""

import struct

import numpy as np

D65 = (0.3127, 0.3290)
D50_XYZ = np.array([0.9642, 1, 0.8249])
SRGB = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
DISPLAY_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
ADOBE_RGB = ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06))
BT2020 = ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046))
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def light_of(level):
    """sRGB's curve, from 0 to 1."""
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def level_of(light):
    light = np.clip(light, 0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def _xyz(x, y):
    return np.array([x / y, 1, (1 - x - y) / y])


def _to_d50(primaries):
    columns = np.array([_xyz(*point) for point in primaries]).T
    to_xyz = columns * np.linalg.solve(columns, _xyz(*D65))
    gains = np.diag(BRADFORD @ D50_XYZ / (BRADFORD @ _xyz(*D65)))
    return np.linalg.inv(BRADFORD) @ gains @ BRADFORD @ to_xyz


def as_srgb(levels, primaries, curve=light_of):
    """The sRGB levels of a picture, both from 0 to 255."""
    matrix = np.linalg.solve(_to_d50(SRGB), _to_d50(primaries))
    return level_of(curve(np.asarray(levels) / 255) @ matrix.T) * 255


def _fixed(*values):
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def _profile(kind, channels, connection, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(*D50_XYZ), **tags}
    table, data = struct.pack(">I", len(tags)), b""
    start = 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    fields = start + len(data), 0x2400000, kind, channels, connection, b"acsp", _fixed(*D50_XYZ)
    return struct.pack(">I4xI4s4s4s12x4s28x12s48x", *fields) + table + data


def _curve(gamma):
    if gamma:
        return b"para" + bytes(8) + _fixed(gamma)
    table = np.round(light_of(np.linspace(0, 1, 1024)) * 65535).astype(">u2")
    return b"curv" + struct.pack(">4xI", len(table)) + table.tobytes()


def rgb_profile(primaries, gamma=None):
    """Without a gamma, it has sRGB's curve."""
    tags = {}
    for letter, column in zip((b"r", b"g", b"b"), _to_d50(primaries).T, strict=True):
        tags[letter + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(*column)
        tags[letter + b"TRC"] = _curve(gamma)
    return _profile(b"mntr", b"RGB ", b"XYZ ", tags)


def grey_profile(gamma=None):
    return _profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": _curve(gamma)})


def ink_profile():
    """A made-up press, whose inks are far from the ideal ones."""
    c, m, y, k = np.meshgrid(*[np.linspace(0, 1, 3)] * 4, indexing="ij")
    lightness = 100 * (1 - 0.4 * c) * (1 - 0.5 * m) * (1 - 0.1 * y) * (1 - k)
    a, b = (1 - k) * (40 * m - 20 * c), (1 - k) * (45 * y - 25 * c)
    lab = np.stack([lightness * 652.8, (a + 128) * 256, (b + 128) * 256], axis=-1)
    ramp = struct.pack(">HH", 0, 65535)
    table = b"mft2" + struct.pack(">4xBBBx", 4, 3, 3) + _fixed(*np.eye(3).flat)
    table += struct.pack(">HH", 2, 2) + ramp * 4 + lab.round().astype(">u2").tobytes() + ramp * 3
    return _profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table})
