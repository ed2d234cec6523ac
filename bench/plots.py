"""The manual's plots, which draw the rows of its tables."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .entries import SIZES, Figures
from .surveys import CHOICES, CONTENDERS, LOOKUPS
from .tables import show


def lookups(figures: Figures, path: Path) -> None:
    """One key's time against the size of the pool, with a panel for each language."""
    plot = Figure(figsize=(10, 7.5), layout="constrained")
    for language, axes in zip(CONTENDERS, plot.subplots(2, 2).flat, strict=True):
        rows = [row.entries for row in LOOKUPS.rows if row.entries[0].language == language]
        for entries in rows:
            first = entries[0]
            is_ours = first.library == "anyring"
            axes.loglog(
                [entry.nodes for entry in entries],
                [figures[entry] for entry in entries],
                "o-" if is_ours else "x--",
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
    titles = {
        "get": "One key (log scale)",
        "memory": "Memory (log scale)",
        "peak": "Busiest node, above the mean",
    }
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
        bars = axes.barh(schemes, lengths, log=work != "peak")
        axes.bar_label(bars, labels, padding=3)
        axes.margins(x=0.3)
        axes.set_title(title, loc="left")
        axes.xaxis.set_visible(False)
        axes.yaxis.set_inverted(True)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    save(plot, path)


def save(plot: Figure, path: Path) -> None:
    """Equal figures give an equal file, and its text stays text."""
    path.parent.mkdir(exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "anyring"}):
        plot.savefig(path, metadata={"Date": None})
