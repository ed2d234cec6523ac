"""The manual's plots, which draw the rows of its tables."""

from itertools import cycle
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .entries import SIZES, Figures
from .peers import RIVALS
from .surveys import CHOICES, CONTENDERS, LOOKUPS
from .tables import show


def lookups(figures: Figures, path: Path) -> None:
    """One key's time against the size of the pool. A peer has the colour of its like of ours."""
    beside = {peer.library: peer.scheme for peer in RIVALS}
    plot = Figure(figsize=(10, 7.5), layout="constrained")
    for language, axes in zip(CONTENDERS, plot.subplots(2, 2).flat, strict=True):
        schemes = CONTENDERS[language]
        markers = cycle("x+^")
        for row in LOOKUPS.rows:
            first = row.entries[0]
            if first.language != language:
                continue
            is_ours = first.library == "anyring"
            family = first.scheme if is_ours else beside[first.library]
            axes.loglog(
                [entry.nodes for entry in row.entries],
                [figures[entry] for entry in row.entries],
                "o-" if is_ours else f"{next(markers)}--",
                color=f"C{schemes.index(family) if family in schemes else 0}",
                label=f"anyring {first.scheme}" if is_ours else first.library,
            )
        axes.set(title=language, xlabel="nodes", ylabel="ns a key")
        axes.set_xticks(SIZES, [f"{nodes:,}" for nodes in SIZES])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    save(plot, path)


def choices(figures: Figures, path: Path) -> None:
    """What each scheme for a new system costs, as bars."""
    titles = {"get": "One key", "memory": "Memory", "peak": "Busiest node, above the mean"}
    plot = Figure(figsize=(10, 3.4), layout="constrained")
    for (work, title), axes in zip(titles.items(), plot.subplots(1, 3, sharey=True), strict=True):
        entries = [entry for row in CHOICES.rows for entry in row.entries if entry.work == work]
        schemes = [entry.scheme for entry in entries]
        if work == "peak":
            lengths = [100 * max(figures[entry] - 1, 0) for entry in entries]
            labels = [f"{length:.1f}%" for length in lengths]
        else:
            lengths = [figures[entry] for entry in entries]
            labels = [show(entry, figures) for entry in entries]
        bars = axes.barh(schemes, lengths)
        if work != "memory":
            axes.set_xscale("symlog", linthresh=1)
            title += " (log)"
        axes.bar_label(bars, labels, padding=3)
        axes.margins(x=0.3)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.xaxis.set_visible(False)
        axes.yaxis.set_inverted(True)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    save(plot, path)


def save(plot: Figure, path: Path) -> None:
    """Equal figures give an equal file, and its text stays text."""
    path.parent.mkdir(exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "anyring"}):
        plot.savefig(path, metadata={"Date": None})
