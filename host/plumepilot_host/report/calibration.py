"""The plot of a calibration."""

from matplotlib.figure import Figure

from plumepilot_calibration.result import Result
from plumepilot_host.report.look.style import COLOURS


def figure(result: Result) -> Figure:
    drawn = Figure((max(9, 3.8 * len(result.panels)), 4.4), layout="constrained")
    for axes, panel in zip(drawn.subplots(1, len(result.panels), squeeze=False)[0], result.panels, strict=True):
        for colour, (name, (x, y)) in zip(COLOURS, panel.dots.items(), strict=False):
            axes.plot(x, y, "o", markersize=3, color=colour, label=name)
        for colour, (name, (x, y)) in zip(COLOURS, panel.lines.items(), strict=False):
            axes.plot(x, y, linewidth=1, color=colour, label=name)
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
        if len(panel.dots) + len(panel.lines) > 1:
            axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    drawn.supxlabel(result.words.replace("\n", " "), fontsize=9, wrap=True)
    return drawn
