"""A panel's title and its classes' tags in Matplotlib, each measured so that it fits and hides no other."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from goviz.figures.palette import FORCE_COLORS
from goviz.protocol.scenes import Scene

# In points.
TITLE_SIZE, SMALLEST_TITLE_SIZE, TAG_SIZES, KEY_SIZE = 10, 6.5, (6, 9), 7
TITLE_OVERHANG = 14  # into the margins beside the panel
TAG_PAD = 0.22  # of its size
TAG_LETTERS = 16
# The places to try, best first: a number of the tag's heights further off, and a turn away from outwards.
PLACES = [(further, turn) for further in range(8) for turn in (0, 0.7, -0.7, 1.4, -1.4, 2.3, -2.3, np.pi)]


def draw_title(panel: Axes, scene: Scene, title: str, with_facts: bool = True) -> None:
    """A long one is set smaller, since its end may be all that tells two panels apart."""
    title, room = " ".join(title.split()), _size_in_points(panel)[0] + TITLE_OVERHANG
    letters = len(title) * room / max(_width(title, SMALLEST_TITLE_SIZE), 1)
    lines = textwrap.wrap(title, max(8, int(letters)), max_lines=2, placeholder="…")
    if with_facts:
        accuracy = f"accuracy {scene.accuracy}" if scene.accuracy[0].isdigit() else scene.accuracy
        lines.append(f"epoch {round(scene.epoch, 2):g} · {accuracy}")
    widest = max((_width(line, TITLE_SIZE) for line in lines), default=1)
    panel.set_title("\n".join(lines), size=TITLE_SIZE * min(1, room / widest), y=1, parse_math=False)


def draw_key(panel: Axes, parts: list[str]) -> Bbox:
    """Of the colours of these parts of a force. Gives the room that it takes, in points."""
    for line, name in enumerate(parts):
        color = FORCE_COLORS[name]
        corner = (3, 3 + 1.2 * KEY_SIZE * line)
        panel.annotate(
            f"→ {name}", (0, 0), corner, "axes fraction", "offset points", size=KEY_SIZE, color=color, zorder=6
        )
    return Bbox.from_bounds(0, 0, 4 + _width("→ tangential", KEY_SIZE), 2.8 * KEY_SIZE)


def draw_tags(panel: Axes, scene: Scene, taken: list[Bbox]) -> None:
    """Beside their clusters, as tags.js places them. One that has no free place is left out."""
    room = _size_in_points(panel)
    size = float(np.clip(room.min() / 24, *TAG_SIZES))
    for tag in scene.tags:
        shares = panel.transLimits.transform(tag.at)
        if not ((shares >= 0) & (shares <= 1)).all():
            continue
        name = " ".join(scene.names[tag.label].split())
        name = name if len(name) <= TAG_LETTERS else f"{name[: TAG_LETTERS - 1]}…"
        half = np.array([_width(name, size, "bold"), 1.2 * size]) / 2 + TAG_PAD * size + 1
        outwards = np.arctan2(tag.at[1], tag.at[0]) if scene.axes.equal else np.pi / 2
        for further, turn in PLACES:
            gap = 0.015 * room.min() + 2 * half[1] * further
            middle = shares * room + np.array([np.cos(outwards + turn), np.sin(outwards + turn)]) * (gap + half)
            middle = middle.clip(half, room - half)
            if not (box := Bbox([middle - half, middle + half])).count_overlaps(taken):
                taken.append(box)
                frame = {"boxstyle": f"round,pad={TAG_PAD}", "facecolor": "white", "edgecolor": scene.colors[tag.label]}
                x, y = panel.transLimits.inverted().transform(middle / room)
                panel.text(x, y, name, ha="center", va="center", size=size, weight="bold", bbox=frame, parse_math=False)
                break


def _size_in_points(panel: Axes) -> np.ndarray:
    return np.array(panel.bbox.size) * 72 / panel.figure.dpi


def _width(text: str, size: float, weight: str = "normal") -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size, weight=weight), False)[0]
