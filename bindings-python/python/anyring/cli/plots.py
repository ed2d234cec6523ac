"""The pictures of `shares` and `diff`."""

import argparse
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .. import Diff
from .balance import Load, Shift
from .output import NOBODY, percent, printable, width
from .svg import CHARACTER, GREY, INK, Canvas

_PALE, _BLUE, _ORANGE = "#c3cad2", "#1f6fc5", "#d9600f"
_PAGE, _MARGIN, _GAP, _LINE = 920, 24, 8, 18
_FIGURE = 7 * CHARACTER
"""The room for a percentage."""
_LONGEST_NAME = 28
_ONE_COLUMN_UP_TO = 30
_MOST_BARS = 300
_ALL_FLOWS_UP_TO = 24
_BUSIEST = 10
"""How many nodes of a larger pool have flows of their own drawn."""
_ALL_RIBBONS = 130
"""The thickness of all the moving keys together."""


class _Bar(NamedTuple):
    name: str
    value: float
    mark: float
    """What the value is compared with."""
    figures: str
    colour: str
    remark: str


def add_argument(parser: argparse.ArgumentParser) -> None:
    def svg_path(path: str) -> str:
        if not path.lower().endswith(".svg"):
            raise argparse.ArgumentTypeError(f"the picture is SVG, so {path!r} must end in .svg")
        return path

    parser.add_argument("--plot", type=svg_path, metavar="FILE.svg", help="also draw a picture")


def shares(title: str, warnings: list[str], nodes: list[Load]) -> Canvas:
    canvas = _page([f"Share of the keys: {title}", *warnings])
    flagged = [(_ORANGE, "far from it")] * any(node.flag for node in nodes)
    _legend(canvas, [(_BLUE, "share of the keys"), (INK, "fair share, by weight"), *flagged])
    bars = [
        _Bar(n.name, n.share, n.fair, percent(n.share), _ORANGE if n.flag else _BLUE, n.remark)
        for n in nodes
    ]
    _bars(canvas, bars)
    return canvas


def diff(summary: list[str], change: Diff, nodes: list[Shift]) -> Canvas:
    canvas = _page(summary)
    needless = [(_ORANGE, "move between unchanged nodes")] * bool(change.needless)
    _legend(canvas, [(_PALE, "stay"), (_BLUE, "move"), *needless])
    _Flows(change, nodes).draw(canvas)
    if len(nodes) > _ALL_FLOWS_UP_TO:
        _legend(canvas, [(_PALE, "share after"), (INK, "share before"), (_BLUE, "a changed node")])
        bars = [
            _Bar(name, after, before, f"{percent(before)} → {percent(after)}", colour, "")
            for name, before, after, changed in nodes
            for colour in [_BLUE if changed else _PALE]
        ]
        _bars(canvas, bars)
    return canvas


def _page(lines: list[str]) -> Canvas:
    title, *rest = lines
    canvas, columns = Canvas(title, _PAGE), int((_PAGE - 2 * _MARGIN) / CHARACTER)
    canvas.text(_MARGIN, 32, title, INK, columns * 2 // 3, font_size=18, font_weight="bold")
    canvas.bottom = 58
    for line in rest:
        canvas.text(_MARGIN, canvas.bottom, line, GREY, columns)
        canvas.bottom += _LINE
    return canvas


def _legend(canvas: Canvas, entries: list[tuple[str, str]]) -> None:
    x, y = float(_MARGIN), canvas.bottom + _GAP
    for colour, label in entries:
        swatch = 2 if colour == INK else 12
        canvas.bar(x, y, swatch, 12, colour)
        canvas.text(x + swatch + 6, y, label, GREY)
        x += swatch + 28 + len(label) * CHARACTER
    canvas.bottom = y + _LINE


def _columns(texts: Sequence[str]) -> int:
    return min(max(width(printable(text)) for text in texts), _LONGEST_NAME)


def _bars(canvas: Canvas, bars: list[_Bar]) -> None:
    """A bar for each node, in as many columns as the pool needs and the names allow."""
    ranked = sorted(bars, key=lambda bar: (not bar.remark, -abs(bar.value - bar.mark)))
    left_out = {bar.name for bar in ranked[_MOST_BARS:]}
    bars = [bar for bar in bars if bar.name not in left_out]
    name_columns = _columns([bar.name for bar in bars])
    names = name_columns * CHARACTER + _GAP
    figures = _columns([bar.figures for bar in bars]) * CHARACTER + _GAP
    remarks = _columns([bar.remark for bar in bars]) * CHARACTER + 3 * _GAP
    page = _PAGE - 2 * _MARGIN + 2 * _GAP
    fitting = int(page / (names + figures + remarks + 30))
    across = max(1, min(fitting, math.ceil(len(bars) / _ONE_COLUMN_UP_TO)))
    down, pitch = math.ceil(len(bars) / across), 24 if across == 1 else 16
    room = page / across - names - figures - remarks
    scale = room / (max(max(bar.value, bar.mark) for bar in bars) or 1)
    for index, bar in enumerate(bars):
        x = _MARGIN + index // down * page / across
        y = canvas.bottom + (index % down + 0.5) * pitch
        start = x + names + figures
        canvas.text(x, y, bar.name, INK, name_columns)
        canvas.text(start - _GAP, y, bar.figures, GREY, text_anchor="end")
        canvas.bar(start, y, bar.value * scale, 0.6 * pitch, bar.colour)
        canvas.bar(start + bar.mark * scale - 1, y, 2 if bar.mark else 0, 0.8 * pitch, INK)
        if bar.remark:
            canvas.text(start + room + _GAP, y, bar.remark, bar.colour)
    canvas.bottom += down * pitch + _LINE
    if left_out:
        rest = f"Not drawn: the {len(left_out):,} nodes that are nearest to their marks."
        canvas.text(_MARGIN, canvas.bottom, rest, GREY)
        canvas.bottom += _MARGIN


class _Flows:
    """A row for each node: its old share on the left, its new on the right, ribbons between."""

    def __init__(self, change: Diff, nodes: list[Shift]) -> None:
        traffic = defaultdict[str | None, float](float)
        for pair, share in change.flows.items():
            for name in pair:
                traffic[name] += share
        drawn = nodes
        if len(nodes) > _ALL_FLOWS_UP_TO:
            busiest = sorted(nodes, key=lambda node: -traffic.get(node.name, 0))[:_BUSIEST]
            drawn = [node for node in nodes if node in busiest]
        self._rows = list(drawn)
        self._named = len(drawn)
        row_of: dict[str | None, int] = {node.name: row for row, node in enumerate(drawn)}
        if others := [node for node in nodes if node.name not in row_of]:
            before, after = sum(n.before for n in others), sum(n.after for n in others)
            self._rows.append(Shift(f"{len(others):,} other nodes", before, after, None))
        if None in traffic:
            row_of[None] = len(self._rows)
            before, after = 1 - sum(n.before for n in nodes), 1 - sum(n.after for n in nodes)
            self._rows.append(Shift(NOBODY, round(abs(before), 9), round(abs(after), 9), None))

        unchanged = {node.name for node in nodes if not node.change}
        self._ribbons = defaultdict[tuple[int, int, str], float](float)
        for pair, share in change.flows.items():
            old, new = (row_of.get(name, self._named) for name in pair)
            self._ribbons[old, new, _ORANGE if unchanged.issuperset(pair) else _BLUE] += share
        self._thickness = _ALL_RIBBONS / (change.moved or 1)

    def draw(self, canvas: Canvas) -> None:
        name_columns = _columns(
            [text for row in self._rows for text in (row.name, row.change or "")]
        )
        labels = name_columns * CHARACTER + _GAP + _FIGURE + _GAP
        room = (_PAGE - 2 * _MARGIN - 2 * labels) * 0.25
        edges = (_MARGIN + labels + room, _PAGE - _MARGIN - labels - room)
        named = self._rows[: self._named]
        scale = room / (max(max(row.before, row.after) for row in named) or 1)
        top = canvas.bottom + _GAP
        canvas.text(_MARGIN, top, "Before", font_weight="bold")
        canvas.text(_PAGE - _MARGIN, top, "After", font_weight="bold", text_anchor="end")
        top += _LINE - 4

        ports: tuple[list[float], list[float]] = ([], [])
        for index, row in enumerate(self._rows):
            moving = [self._moving(index, side) for side in (0, 1)]
            spans = [sum(parts.values()) * self._thickness for parts in moving]
            height = max(48 if row.change else 24, max(spans) + _GAP)
            y = top + height / 2
            top += height
            canvas.bar(_MARGIN, top, _PAGE - 2 * _MARGIN, 1, "#eef0f2")
            for side, share in enumerate((row.before, row.after)):
                ports[side].append(y - spans[side] / 2)
                if row.change == ("added", "removed")[side]:
                    continue
                _label(canvas, side, y, row, name_columns)
                outwards = (-1, 1)[side]
                x = edges[side]
                # The rows that stand for many nodes, or none, would dwarf the others.
                parts = {**moving[side], _PALE: max(0.0, share - sum(moving[side].values()))}
                for colour, part in parts.items() if index < self._named else ():
                    canvas.bar(x, y, outwards * part * scale, 14, colour)
                    x += outwards * part * scale

        for (old, new, colour), share in sorted(self._ribbons.items()):
            thickness = share * self._thickness
            tip = f"{self._rows[old].name} → {self._rows[new].name}: {percent(share)}"
            start, end = (edges[0] + 3, ports[0][old]), (edges[1] - 3, ports[1][new])
            canvas.ribbon(start, end, max(thickness, 0.4), colour, tip)
            ports[0][old] += thickness
            ports[1][new] += thickness
        canvas.bottom = top + _MARGIN

    def _moving(self, row: int, side: int) -> dict[str, float]:
        """By colour, what leaves a row (side 0) or comes to it (side 1)."""
        parts = dict.fromkeys((_BLUE, _ORANGE), 0.0)
        for ribbon, share in self._ribbons.items():
            if ribbon[side] == row:
                parts[ribbon[2]] += share
        return parts


def _label(canvas: Canvas, side: int, y: float, row: Shift, columns: int) -> None:
    """A row's name and share, at the left edge of the page (side 0) or the right (side 1)."""
    x, anchor = ((_MARGIN, "start"), (_PAGE - _MARGIN, "end"))[side]
    names = columns * CHARACTER + _GAP
    figure = percent((row.before, row.after)[side])
    canvas.text((x + names + _FIGURE, x - names)[side], y, figure, GREY, text_anchor="end")
    remark = row.change if side == 1 or row.change == "removed" else None
    canvas.text(x, y, row.name, INK, columns, text_anchor=anchor)
    if remark:
        canvas.text(x, y + 14, remark, _BLUE, columns, text_anchor=anchor)
