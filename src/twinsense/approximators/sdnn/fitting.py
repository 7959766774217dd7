"""Fitting an SDNN to a whole data set, a block at a time, so that memory stays linear."""

import math

import numpy as np

from twinsense.approximators.sdnn.block import Block
from twinsense.approximators.sdnn.network import Sdnn
from twinsense.jit import Floats

BLOCK = 2048  # samples
MOST_EPOCHS, FEWEST_EPOCHS = 192, 8  # the most is shared among the blocks
FIRST_STEPS = (0.125, 0.125, 0.25, 0.5)  # noisy targets may call for less than a whole step
HELD_OUT, FEWEST_HELD_OUT = 8, 8  # one sample in 8, if that gives 8
AS_GOOD, WORSE = 1.08, 1.3  # times the lowest squared error on those


def nbytes(middle_units: int, output_units: int) -> int:
    """The memory that `fit` takes beside the network's own."""
    return middle_units * (16 * output_units + BLOCK // 4) + 4 * BLOCK * (BLOCK + 3 * output_units)


def fit(
    network: Sdnn, inputs: Floats, targets: Floats, epochs: int | None, source: np.random.Generator
) -> None:
    """Learn for `epochs`, or for as many as held-out samples show to be of use."""
    blocks = np.array_split(source.permutation(len(inputs)), math.ceil(len(inputs) / BLOCK))
    most = max(MOST_EPOCHS // len(blocks), FEWEST_EPOCHS)
    for rows in blocks:
        block, wanted = Block.of(network, inputs[rows]), targets[rows]
        steps = [1.0] * epochs if epochs else _useful_steps(block, wanted, most, source)
        for step_size in steps:
            block.learn(wanted, source.permutation(len(rows)), step_size)
        network.synapses.replace(block.weights())


def _useful_steps(
    block: Block, targets: Floats, most: int, source: np.random.Generator
) -> list[float]:
    """A step size for each epoch until the block begins to be overfitted."""
    steps = [*FIRST_STEPS, *[1.0] * most]
    held_out, taught = np.split(np.arange(len(targets)), [len(targets) // HELD_OUT])
    if len(held_out) < FEWEST_HELD_OUT:
        return steps
    lowest, useful = math.inf, 0
    for epoch, step_size in enumerate(steps, 1):
        block.learn(targets, source.permutation(taught), step_size)
        error = block.squared_error(targets, held_out)
        lowest = min(lowest, error)
        if error <= AS_GOOD * lowest:
            useful = epoch
        elif error > WORSE * lowest and epoch > 2 * useful:
            break
    block.restart()
    return steps[:useful]
