"""Generates lakeside scenes, with the true box of everything in them."""

import math
from dataclasses import dataclass
from random import Random

from PIL import Image, ImageDraw

from example.drawing import CREAM, DRAWINGS, Colour, Pen, mix

Box = tuple[float, float, float, float]

LABELS = list(DRAWINGS)
OVERSAMPLING = 3
# Shares of the picture's height.
HORIZON, SHORE = 0.56, 0.8
# The seed, width and height of the scenes in docs/example. Training uses other seeds.
BUNDLED = {"lake.jpg": (14, 960, 600), "evening.jpg": (9, 800, 600), "shore.jpg": (10, 960, 540)}


@dataclass(frozen=True)
class Thing:
    label: str
    box: Box


@dataclass(frozen=True)
class Palette:
    zenith: Colour
    horizon: Colour
    mountain: Colour
    water: Colour
    grass: Colour


@dataclass(frozen=True)
class Habitat:
    """Where a kind of thing stands and how tall it is, as shares of the picture's height."""

    foot: tuple[float, float]
    height: tuple[float, float]
    aspect: float
    most: int


PALETTES = [
    Palette((74, 150, 224), (212, 236, 248), (88, 122, 168), (58, 146, 196), (126, 188, 98)),
    Palette((92, 104, 184), (255, 200, 150), (116, 92, 150), (84, 124, 180), (122, 164, 96)),
    Palette((104, 184, 204), (255, 238, 198), (84, 140, 156), (52, 156, 172), (160, 194, 96)),
]
HABITATS = {
    "balloon": Habitat(foot=(0.3, 0.52), height=(0.14, 0.36), aspect=0.7, most=3),
    "sailboat": Habitat(foot=(0.66, 0.76), height=(0.13, 0.22), aspect=0.9, most=2),
    "house": Habitat(foot=(0.92, 0.98), height=(0.12, 0.18), aspect=1.25, most=2),
    "tree": Habitat(foot=(0.9, 0.99), height=(0.17, 0.3), aspect=0.55, most=3),
}


def make_scene(seed: int, width: int, height: int) -> tuple[Image.Image, list[Thing]]:
    random = Random(seed)
    picture = Image.new("RGB", (width * OVERSAMPLING, height * OVERSAMPLING))
    draw = ImageDraw.Draw(picture, "RGBA")
    palette = random.choice(PALETTES)
    _draw_sky(draw, picture.size, palette, random)
    _draw_land(draw, picture.size, palette, random)
    things = _place_things(width, height, random)
    for thing in things:
        x1, y1, x2, y2 = (edge * OVERSAMPLING for edge in thing.box)
        if random.random() < 0.5:
            x1, x2 = x2, x1
        DRAWINGS[thing.label](Pen(draw, (x1, y1, x2, y2)), random)
    return picture.reduce(OVERSAMPLING), things


def _place_things(width: int, height: int, random: Random) -> list[Thing]:
    things: list[Thing] = []
    for label, habitat in HABITATS.items():
        for _ in range(habitat.most):
            tall = random.uniform(*habitat.height) * height
            wide = tall * habitat.aspect * random.uniform(0.92, 1.08)
            left, foot = random.uniform(0, width - wide), random.uniform(*habitat.foot) * height
            box = (left, foot - tall, left + wide, foot)
            if foot > tall and not any(_touch(box, other.box) for other in things):
                things.append(Thing(label, box))
    return things


def _touch(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _draw_gradient(
    draw: ImageDraw.ImageDraw, width: int, rows: range, top: Colour, bottom: Colour
) -> None:
    for row in rows:
        colour = mix(top, bottom, (row - rows.start) / (rows.stop - rows.start))
        draw.rectangle((0, row, width, row + rows.step), colour)


def _draw_sky(
    draw: ImageDraw.ImageDraw, size: tuple[int, int], palette: Palette, random: Random
) -> None:
    width, height = size
    rows = range(0, round(height * HORIZON), OVERSAMPLING)
    _draw_gradient(draw, width, rows, palette.zenith, palette.horizon)
    sun = (random.uniform(0, width), random.uniform(0.1, 0.4) * height)
    for radius, alpha in (0.13, 30), (0.095, 50), (0.06, 255):
        draw.circle(sun, radius * height, (255, 244, 200, alpha))
    for _ in range(random.randint(2, 4)):
        x, base = random.uniform(0, width), random.uniform(0.1, 0.36) * height
        unit = random.uniform(0.025, 0.05) * height
        colour = mix(palette.horizon, CREAM, 0.75)
        for offset, radius in (-1.7, 0.9), (-0.3, 1.5), (1.3, 1.1), (2.4, 0.6):
            centre, reach = x + offset * unit, radius * unit
            draw.pieslice(
                (centre - reach, base - reach, centre + reach, base + reach), 180, 360, colour
            )


def _draw_land(
    draw: ImageDraw.ImageDraw, size: tuple[int, int], palette: Palette, random: Random
) -> None:
    width, height = size

    def ridge(colour: Colour, level: float, swing: float, waves: int) -> None:
        terms = [(random.uniform(3, 6) * 1.9**k, random.uniform(0, 7)) for k in range(waves)]
        outline = []
        for step in range(161):
            x = width * step / 160
            rise = sum(math.sin(f * x / height + p) / 2**k for k, (f, p) in enumerate(terms))
            outline.append((x, (level + swing * rise) * height))
        draw.polygon([*outline, (width, height), (0, height)], colour)

    ridge(mix(palette.mountain, palette.horizon, 0.6), 0.44, 0.05, 4)
    ridge(mix(palette.mountain, palette.horizon, 0.25), 0.5, 0.03, 3)
    ridge(mix(palette.mountain, palette.grass, 0.3), 0.545, 0.015, 2)
    rows = range(round(height * HORIZON), height, OVERSAMPLING)
    _draw_gradient(draw, width, rows, mix(palette.water, palette.horizon, 0.45), palette.water)
    for _ in range(24):
        x, y = random.uniform(0, width), random.uniform(HORIZON, SHORE) * height
        end = (x + random.uniform(0.03, 0.12) * height, y + 0.003 * height)
        draw.rectangle(((x, y), end), (255, 255, 255, 70))
    ridge(mix(palette.grass, CREAM, 0.25), SHORE + 0.02, 0.018, 2)
    ridge(palette.grass, SHORE + 0.08, 0.02, 1)
