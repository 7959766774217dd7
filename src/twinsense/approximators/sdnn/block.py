"""Many passes over a block of samples, at almost no cost for the size of the network.

A correction at one sample adds +-(x . x') to one unit's potential at every other. So with those
products at hand, training needs no weights until it is over. The result is exactly that of
`Sdnn.adjust`. The products take memory that is quadratic in the block.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from twinsense.approximators.sdnn.coding import overlap
from twinsense.approximators.sdnn.network import Sdnn
from twinsense.jit import Floats, Ints, Singles, State, Words, copy, kernel

TILE = 32  # samples whose activities stay in the cache together
UNPACKED_BYTES = 2**25


class Block(State):
    """Samples for a network with one output."""

    network: Sdnn
    activities: Words  # (samples, 2, words)
    products: NDArray[np.int32]  # (samples, samples)
    first_potentials: NDArray[np.int32]  # (units, samples)
    potentials: NDArray[np.int32]  # (units, samples)
    corrections: Singles  # (units, samples), the sum of their directions
    column: Ints  # (units,), one sample's potentials
    output: Floats  # (1,)

    @classmethod
    def of(cls, network: Sdnn, inputs: Floats) -> Self:
        """A block on which nothing has been learned yet."""
        shape = network.units, len(inputs)
        block = cls(
            network=network,
            activities=network.layer.blank(len(inputs)),
            products=np.zeros((len(inputs), len(inputs)), np.int32),
            first_potentials=np.zeros(shape, np.int32),
            potentials=np.zeros(shape, np.int32),
            corrections=np.zeros(shape, np.float32),
            column=np.zeros(network.units, np.int64),
            output=np.zeros(1),
        )
        block.prepare(inputs)
        block.restart()
        return block

    def restart(self) -> None:
        """Undo all corrections."""
        self.potentials[:], self.corrections[:] = self.first_potentials, 0

    def weights(self) -> Singles:
        """The network's weights with the corrections added. They are whole numbers."""
        weights = self.network.synapses.weights.astype(np.float32)
        room = np.empty((1 + UNPACKED_BYTES // weights[0].nbytes, weights.shape[1]), np.float32)
        for start in range(0, len(self.activities), len(room)):
            corrections = self.corrections[:, start : start + len(room)]
            unpacked = room[: corrections.shape[1]]
            self.unpack(start, unpacked)
            weights += corrections @ unpacked
        return weights

    @kernel
    def prepare(self, inputs: Floats) -> None:
        network, activities = self.network, self.activities
        for sample in range(len(inputs)):
            network.layer.encode(inputs[sample], activities[sample])
            copy(
                network.potentials[network.activate(inputs[sample])],
                self.first_potentials[:, sample],
            )
        for corner in range(0, len(inputs), TILE):
            for other in range(corner, len(inputs)):
                for sample in range(corner, min(corner + TILE, other + 1)):
                    product = overlap(activities[sample], activities[other])
                    self.products[sample, other] = self.products[other, sample] = product

    @kernel
    def learn(self, targets: Floats, samples: Ints, step_size: float) -> None:
        """Correct at each of these samples in turn."""
        network = self.network
        for sample in samples:
            self.output[0] = step_size * (targets[sample] - self.predict(sample))
            for index in range(network.plan_corrections(self.column, self.output)):
                unit, direction = network.chosen[index], network.directions[index]
                self.corrections[unit, sample] += direction
                potentials, products = self.potentials[unit], self.products[sample]
                for other in range(len(products)):
                    potentials[other] += direction * products[other]

    @kernel
    def squared_error(self, targets: Floats, samples: Ints) -> float:
        """The mean over these samples."""
        error = 0.0
        for sample in samples:
            error += (targets[sample] - self.predict(sample)) ** 2 / len(samples)
        return error

    @kernel
    def predict(self, sample: int) -> float:
        for unit in range(len(self.column)):
            self.column[unit] = self.potentials[unit, sample]
        self.network.read_out(self.column, self.output)
        return float(self.output[0])

    @kernel
    def unpack(self, start: int, unpacked: Singles) -> None:
        for row in range(len(unpacked)):
            self.network.layer.unpack(self.activities[start + row], unpacked[row])
