"""A small SVG canvas. Text goes in through the XML library, so it stays text."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .output import printable, width

INK = "#1f2328"
GREY = "#59636e"
FONT_SIZE = 12
# The font is fixed-width so that the room that a text takes is known without measuring it.
CHARACTER = 0.61 * FONT_SIZE
_FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"


def shortened(text: str, columns: int) -> str:
    """Printable text that fits. It keeps both ends, since that is where names differ."""
    text = printable(text)
    kept = min(len(text), columns)
    shown = text
    while width(shown) > columns:
        kept -= 1
        shown = f"{text[: kept // 2]}…{text[len(text) - (kept + 1) // 2 :]}"
    return shown


class Canvas:
    """A page that grows downwards: `bottom` is where the next part starts."""

    def __init__(self, title: str, page_width: float) -> None:
        self.width = page_width
        self.bottom = 0.0
        self._root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self._root.attrib |= {"font-family": _FONTS, "font-size": str(FONT_SIZE)}
        SubElement(self._root, "title").text = printable(title)
        self._add("rect", width="100%", height="100%", fill="white")

    def text(
        self, x: float, y: float, text: str, fill: str = INK, columns: int = 200, **style: object
    ) -> None:
        """`y` is the middle of the line. Longer text than `columns` is whole in a tooltip."""
        shown = shortened(text, columns)
        element = self._add("text", x=x, y=y + 0.35 * FONT_SIZE, fill=fill, **style)
        element.text = shown
        if shown != printable(text):
            SubElement(element, "title").text = printable(text)

    def bar(self, x: float, y: float, length: float, thickness: float, fill: str) -> None:
        """Runs right from `x`, or left if its length is negative. `y` is its middle."""
        if length:
            left, top = min(x, x + length), y - thickness / 2
            self._add("rect", x=left, y=top, width=abs(length), height=thickness, fill=fill)

    def ribbon(
        self,
        start: tuple[float, float],
        end: tuple[float, float],
        thickness: float,
        fill: str,
        tip: str,
    ) -> None:
        """A curved band between two upright edges, each given by its top."""
        (x0, y0), (x1, y1) = start, end
        middle, z0, z1 = (x0 + x1) / 2, y0 + thickness, y1 + thickness
        outline = (
            f"M{x0:.1f} {y0:.1f}C{middle:.1f} {y0:.1f} {middle:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
            f"V{z1:.1f}C{middle:.1f} {z1:.1f} {middle:.1f} {z0:.1f} {x0:.1f} {z0:.1f}Z"
        )
        path = self._add("path", d=outline, fill=fill, fill_opacity="0.5")
        SubElement(path, "title").text = printable(tip)

    def save(self, path: str) -> None:
        size = {"width": f"{self.width:.0f}", "height": f"{self.bottom:.0f}"}
        self._root.attrib |= {**size, "viewBox": f"0 0 {size['width']} {size['height']}"}
        indent(self._root, "")
        Path(path).write_bytes(tostring(self._root, "utf-8") + b"\n")

    def _add(self, tag: str, **attributes: object) -> Element:
        spelled = {
            name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return SubElement(self._root, tag, spelled)
