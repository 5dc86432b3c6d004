"""Prints the yardstick's table for docs/performance.md, and draws its chart.

python3 report.py FIGURES.tsv CHART.svg
"""

import sys

from cases import CASES
from matplotlib import pyplot
from score import read_figures

PEERS = {"torch": "PyTorch", "torch.compile": "torch.compile", "cupy": "CuPy", "jax": "JAX"}


def main(figures_path: str, chart_path: str) -> None:
    figures = read_figures(figures_path)
    ours, peers = figures["cuarray"], {peer: label for peer, label in PEERS.items() if peer in figures}
    print("| Case | cuarray |", " | ".join(peers.values()), "|\n|---|" + "--:|" * (1 + len(peers)))
    for case in CASES:
        times = [figures[peer].get(case.name) for peer in peers]
        cells = [f"{time:.{2 if time < 10 else 1 if time < 1000 else 0}f}" if time else "" for time in [ours[case.name], *times]]
        print("|", " | ".join([case.name, *cells]), "|")

    pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 8})
    figure, axes = pyplot.subplots(figsize=(10, 4.5), layout="constrained")
    for (peer, label), marker in zip(peers.items(), "o^sx", strict=False):
        gains = {place: figures[peer][case.name] / ours[case.name] for place, case in enumerate(CASES) if case.name in figures[peer]}
        axes.scatter(list(gains), list(gains.values()), label=label, marker=marker, s=14)
    axes.axhline(1, color="black", linewidth=0.6)
    axes.set(yscale="log", ylabel="Their time over cuarray's", xmargin=0.01)
    axes.set_xticks(range(len(CASES)), [case.name for case in CASES], rotation=90)
    axes.legend()
    figure.savefig(chart_path, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
