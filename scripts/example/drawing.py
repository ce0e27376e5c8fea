"""The things that the example detector knows, each drawn in a unit square."""

import math
from collections.abc import Callable, Iterable
from random import Random

from PIL import ImageDraw

Point = tuple[float, float]
Colour = tuple[int, ...]

BRIGHT = [(231, 76, 60), (243, 156, 18), (250, 208, 70), (22, 160, 150), (52, 120, 205)]
BRIGHT += [(142, 84, 190), (236, 104, 145)]
CREAM, WOOD, SLATE, LAMP = (255, 248, 234), (112, 74, 52), (52, 60, 82), (255, 214, 110)


def mix(first: Colour, second: Colour, share: float) -> Colour:
    return tuple(round(a + (b - a) * share) for a, b in zip(first, second, strict=True))


def shade(colour: Colour) -> Colour:
    return mix(colour, (30, 30, 70), 0.18)


class Pen:
    """Draws in a box, with (0, 0) at its top left and (1, 1) at its bottom right."""

    def __init__(self, draw: ImageDraw.ImageDraw, box: tuple[float, float, float, float]):
        self.draw = draw
        self.box = box

    def polygon(self, colour: Colour, points: Iterable[Point]) -> None:
        x1, y1, x2, y2 = self.box
        self.draw.polygon([(x1 + x * (x2 - x1), y1 + y * (y2 - y1)) for x, y in points], colour)

    def rectangle(self, colour: Colour, x1: float, y1: float, x2: float, y2: float) -> None:
        self.polygon(colour, [(x1, y1), (x2, y1), (x2, y2), (x1, y2)])


def balloon(pen: Pen, random: Random) -> None:
    def meridian(share: float) -> list[Point]:
        dome = [
            (math.sin(step * math.pi / 24), 0.34 - 0.34 * math.cos(step * math.pi / 24))
            for step in range(13)
        ]
        neck = [(1 - 0.76 * (step / 10) ** 1.9, 0.34 + 0.044 * step) for step in range(1, 11)]
        return [(0.5 + 0.5 * share * radius, y) for radius, y in dome + neck]

    for x in 0.41, 0.575:
        pen.rectangle(WOOD, x, 0.77, x + 0.015, 0.9)
    pen.polygon(WOOD, [(0.39, 0.88), (0.61, 0.88), (0.59, 1), (0.41, 1)])
    colours = [random.choice(BRIGHT), random.choice([CREAM, CREAM, *BRIGHT])]
    stripes = random.choice([5, 7, 9])
    for stripe in range(stripes):
        left, right = (-math.cos(math.pi * edge / stripes) for edge in (stripe, stripe + 1))
        colour = colours[stripe % 2]
        pen.polygon(shade(colour) if left > 0.3 else colour, meridian(left) + meridian(right)[::-1])


def sailboat(pen: Pen, random: Random) -> None:
    pen.rectangle(WOOD, 0.47, 0, 0.5, 0.84)
    pen.polygon(random.choice([CREAM, CREAM, *BRIGHT]), [(0.52, 0.03), (0.95, 0.76), (0.52, 0.76)])
    pen.polygon(CREAM, [(0.45, 0.14), (0.45, 0.76), (0.08, 0.76)])
    hull = random.choice([SLATE, WOOD, *BRIGHT[:3]])
    pen.polygon(hull, [(0, 0.82), (1, 0.82), (0.84, 1), (0.14, 1)])
    pen.polygon(CREAM, [(0.03, 0.86), (0.965, 0.86), (0.945, 0.885), (0.05, 0.885)])


def house(pen: Pen, random: Random) -> None:
    wall = mix(random.choice(BRIGHT), CREAM, random.uniform(0.55, 1))
    pen.rectangle(SLATE, 0.68, 0, 0.78, 0.3)
    pen.rectangle(wall, 0.08, 0.44, 0.92, 1)
    pen.rectangle(shade(wall), 0.08, 0.44, 0.92, 0.53)
    roof = random.choice([(190, 70, 56), (214, 110, 64), SLATE, WOOD])
    pen.polygon(roof, [(0, 0.47), (0.2, 0.1), (0.8, 0.1), (1, 0.47)])
    door, *windows = random.sample([0.17, 0.42, 0.67], 3)
    pen.rectangle(WOOD, door, 0.64, door + 0.16, 1)
    glass = random.choice([LAMP, (110, 160, 200)])
    for x in windows:
        pen.rectangle(glass, x, 0.63, x + 0.16, 0.83)


def tree(pen: Pen, random: Random) -> None:
    green = mix((18, 84, 72), (44, 122, 70), random.random())
    pen.rectangle(WOOD, 0.43, 0.8, 0.57, 1)
    for top, bottom, reach in (0.36, 0.86, 0.5), (0.17, 0.62, 0.39), (0, 0.37, 0.27):
        pen.polygon(green, [(0.5, top), (0.5 + reach, bottom), (0.5 - reach, bottom)])
        pen.polygon(shade(green), [(0.5, top), (0.5 + reach, bottom), (0.5, bottom)])


# In the order of the model's classes.
DRAWINGS: dict[str, Callable[[Pen, Random], None]] = {
    "balloon": balloon,
    "sailboat": sailboat,
    "house": house,
    "tree": tree,
}
