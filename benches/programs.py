"""Times the programs of programs.rs in PyTorch and CuPy, call by call and as graphs: microseconds for a step."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cupy
import numpy as np
import torch
from peers import microseconds

Step = Callable[[], None]
IMAGES, PIXELS, HIDDEN, CLASSES, BATCH = 1437, 64, 128, 10, 64
random = np.random.default_rng(1).random


def digits(x: Any, device: Callable[[Any], Any], draw: Callable[[], Any], log_softmax: Callable[[Any], Any]) -> Step:
    """The example's step, gradients by hand included, on random images."""
    images, labels = device(random((IMAGES, PIXELS), np.float32)), device(np.arange(IMAGES) % CLASSES)
    classes, shapes = device(np.arange(CLASSES)), [(PIXELS, HIDDEN), (HIDDEN,), (HIDDEN, CLASSES), (CLASSES,)]
    values = w1, b1, w2, b2 = [device(random(shape, np.float32) * 0.1 - 0.05) for shape in shapes]
    momenta = [x.zeros_like(value) for value in values]
    one = device(np.ones((), np.float32))

    def step() -> None:
        batch = draw()
        inputs, target = images[batch], (labels[batch][:, None] == classes) * one
        hidden = (inputs @ w1 + b1).clip(0, None)
        log_odds = log_softmax(hidden @ w2 + b2)
        (target * log_odds).sum() / -BATCH
        output_slope = (x.exp(log_odds) - target) / BATCH
        hidden_slope = output_slope @ w2.T * (hidden > 0)
        gradients = [inputs.T @ hidden_slope, hidden_slope.sum(0), hidden.T @ output_slope, output_slope.sum(0)]
        for value, momentum, gradient in zip(values, momenta, gradients):
            momentum *= 0.9
            momentum += gradient
            value -= 0.1 * momentum

    return step


def conjugate_gradient(device: Callable[[Any], Any], edge: int) -> Step:
    field = device(np.pad(np.ones((edge, edge)), 1))
    state = field[1:-1, 1:-1], device(np.zeros((edge, edge))), device(np.ones((edge, edge)))
    last = (state[2] * state[2]).sum()

    def twenty_steps() -> None:
        (direction, solution, residual), energy = state, last
        for _ in range(20):
            image = 4 * direction - field[:-2, 1:-1] - field[2:, 1:-1] - field[1:-1, :-2] - field[1:-1, 2:]
            length = energy / (direction * image).sum()
            solution += length * direction
            residual -= length * image
            energy, earlier = (residual * residual).sum(), energy
            direction *= energy / earlier
            direction += residual
        last[...] = energy

    return twenty_steps


def torch_graph(step: Step) -> Step:
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    return graph.replay


def cupy_graph(step: Step) -> Step:
    with cupy.cuda.Stream(non_blocking=True) as stream:
        step()
        stream.begin_capture()
        try:
            step()
        except BaseException:
            with suppress(RuntimeError):
                stream.end_capture()
            raise
        return stream.end_capture().launch


def report(peer: str, device: Callable[[Any], Any], capture: Callable[[Step], Step], training: Step) -> None:
    solvers = [(f"conjugate_gradient.{edge}", 20, conjugate_gradient(device, edge)) for edge in (255, 4095)]
    for name, steps, work in [*solvers, ("digits", 1, training)]:
        print(peer, name, f"{microseconds(work, lambda _: torch.cuda.synchronize()) / steps:.1f}", sep="\t")
        try:
            figure = f"{microseconds(capture(work), lambda _: torch.cuda.synchronize()) / steps:.1f}"
        except RuntimeError as error:
            figure = f"unsupported: {str(error)[:60]!r}"
        print(peer, f"{name}.graph", figure, sep="\t", flush=True)


def main() -> None:
    from cupyx.scipy.special import log_softmax

    def to_torch(values: Any) -> Any:
        return torch.from_numpy(values).cuda()

    training = digits(torch, to_torch, lambda: torch.randint(IMAGES, (BATCH,), device="cuda"), lambda a: a.log_softmax(1))
    report("torch", to_torch, torch_graph, training)
    training = digits(cupy, cupy.asarray, lambda: cupy.random.randint(0, IMAGES, BATCH), lambda a: log_softmax(a, 1))
    report("cupy", cupy.asarray, cupy_graph, training)


if __name__ == "__main__":
    main()
