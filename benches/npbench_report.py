"""Prints the whole programs' table for docs/performance.md, and draws their chart.

    python3 npbench_report.py FIGURES.tsv CHART.svg

FIGURES.tsv has what `npbench time`, `npbench graph` and npbench_peers.py print, all from one machine.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from matplotlib import pyplot

Times = dict[str, float]
PEERS = {"jax": "JAX", "cupy": "CuPy"}


def read_figures(path: str) -> tuple[dict[str, Times], dict[str, Times]]:
    """The warm times and those of the first calls, by who and by program."""
    warm: dict[str, Times] = defaultdict(dict)
    first: dict[str, Times] = defaultdict(dict)
    for who, name, *figures in (line.split("\t") for line in Path(path).read_text().splitlines()):
        if not figures[0].startswith("failed"):
            warm[who][name], first[who][name] = map(float, figures[:2])
    return warm, first


def cell(milliseconds: float) -> str:
    return f"{milliseconds:.{3 if milliseconds < 1 else 2 if milliseconds < 10 else 1}f}"


def draw(gains: dict[str, Times], path: str) -> None:
    names = sorted(gains["JAX"], key=gains["JAX"].__getitem__)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(10, 4), layout="constrained")
    for (peer, own), marker in zip(gains.items(), "ox", strict=True):
        axes.scatter(names, [own[name] for name in names], marker=marker, label=f"{peer}: {geometric_mean(own.values()):.1f} times")
    axes.axhline(1, color="black", linewidth=0.6)
    axes.set(yscale="log", ylabel="Their time over cuarray's", xmargin=0.02)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="x", rotation=90)
    figure.legend(title="Geometric mean", loc="outside upper center", ncols=len(gains))
    figure.savefig(path, metadata={"Date": None})


def main(figures_path: str, chart_path: str) -> None:
    warm, first = read_figures(figures_path)
    names, plain, graphs = sorted(warm["jax"]), warm["cuarray"], warm["graph"]
    # A program that waits for its data has no graph, unless it has a form with `repeat`.
    replayed = {name: graphs.get(name, graphs.get(f"{name}+repeat", plain[name])) for name in names}
    gains = {label: {name: warm[peer][name] / replayed[name] for name in names} for peer, label in PEERS.items()}

    print("| Program | Replayed | Plain calls | JAX | CuPy | Gain |\n|---|" + "--:|" * 5)
    for name in names:
        times = [replayed[name], plain[name], *(warm[peer][name] for peer in PEERS)]
        print("|", " | ".join([name, *map(cell, times), f"{min(own[name] for own in gains.values()):.2f}"]), "|")
    for peer, label in PEERS.items():
        of_plain = geometric_mean(warm[peer][name] / plain[name] for name in names)
        print(f"{label}: {geometric_mean(gains[label].values()):.2f} times replayed, {of_plain:.2f} as plain calls")
    for who in ["cuarray", *PEERS]:
        print(f"{who}: first calls total {sum(first[who][name] for name in names) / 1e3:.1f} s")
    draw(gains, chart_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
