"""A molecular system in the kernel's fixed-point units, and a synthetic one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tallyproof.model import ModelError

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

TURN = 2**32  # a coordinate is a fraction of the box, so it wraps by itself
LENGTH = 1024  # units in an ångström
VELOCITY = LENGTH * 4096  # units in an ångström a step
CHARGE = 64  # units in an elementary charge

_R2_STEPS = 0.7548776662466927, 0.5698402909980532  # 1/g and 1/g², where g³ = g + 1

MAX_ATOMS = 2**24 - 1  # an atom's number shares a word with its charge
MAX_BOX = 10_000  # ångströms


@dataclass(frozen=True)
class System:
    box: tuple[float, ...]  # in ångströms
    positions: Ints  # atoms × 3
    velocities: Ints  # atoms × 3
    charges: Ints
    bonds: Ints  # bonds × 2

    def fraction(self, length: float) -> Ints:
        """A length in ångströms as a coordinate along each axis."""
        return np.array([int(min(length / side, 1) * TURN) for side in self.box])

    def coasted(self, steps: int) -> Ints:
        """Where the atoms would be after `steps` steps without forces."""
        units = np.array([round(side * LENGTH) for side in self.box])
        shifts: Ints = self.velocities * (TURN * LENGTH // VELOCITY) // units
        return (self.positions + shifts * steps) % TURN


def box_of(sides: float | tuple[float, ...]) -> tuple[float, ...]:
    return sides if isinstance(sides, tuple) else (sides,) * 3


def box_text(box: tuple[float, ...]) -> str:
    return " × ".join(f"{side:g}" for side in box) + " Å"


def check_box(box: tuple[float, ...], place: str) -> tuple[float, ...]:
    if not all(1 <= side <= MAX_BOX for side in box):
        raise ModelError(
            f"{place}: the box is {box_text(box)}, but sides must be 1 to {MAX_BOX:,} Å"
        )
    return box


def make_system(
    box: tuple[float, ...],
    coordinates: Floats,
    bonds: Ints,
    seed: int,
    speed: float,
    velocities: Floats | None = None,
    charges: Floats | None = None,
) -> System:
    """Wrap coordinates into the box, and seed what is not given.

    Velocities, in any unit, are scaled so that the fastest is 70% of `speed`.
    """
    count = len(coordinates)
    if velocities is None or not velocities.any():
        velocities = 2 * uniform(seed, 1, 3 * count).reshape(-1, 3) - 1
    if charges is None:
        charges = 2 * uniform(seed, 2, count) - 1
    scale = 0.7 * speed * VELOCITY / np.abs(velocities).max()
    return System(
        box,
        (coordinates / box % 1 * TURN).astype(np.int64) % TURN,
        (velocities * scale).astype(np.int64),
        np.rint(charges * CHARGE).clip(-127, 127).astype(np.int64),
        bonds,
    )


def synthetic(count: int, box: tuple[float, ...], seed: int, speed: float) -> System:
    """Three-atom molecules, spread as evenly as in a liquid by a low-discrepancy sequence."""
    numbers = np.arange(count)
    molecule, arm = np.divmod(numbers, 3)
    centres = molecule[:, None] * np.array([1 / -(-count // 3), *_R2_STEPS]) % 1
    directions = uniform(seed, 3, 3 * count).reshape(-1, 3) - 0.5
    directions /= np.sqrt((directions * directions).sum(axis=1, keepdims=True))
    coordinates = (centres + uniform(seed, 4, 3)) * box + directions * (arm > 0)[:, None]
    bonds = np.stack([numbers - arm, numbers], axis=1)[arm > 0]
    return make_system(box, coordinates, bonds, seed, speed)


def boxes(positions: Ints, shape: tuple[int, ...]) -> Ints:
    """The coordinates of the box that holds each position, before wrapping."""
    return positions * np.array(shape, np.int64) >> 32


def ranks(coordinates: Ints, shape: tuple[int, ...]) -> Ints:
    """The rank of the node at each of `coordinates`, which wrap."""
    return np.asarray(np.ravel_multi_index(tuple(coordinates.T), shape, mode="wrap"), np.int64)


def uniform(seed: int, stream: int, count: int) -> Floats:
    """Numbers in [0, 1) from SplitMix64. Unlike numpy's, they are the same in every release."""
    state = np.arange(1, count + 1, dtype=np.uint64) + np.uint64(stream << 32)
    state = state * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return ((state ^ state >> np.uint64(31)) >> np.uint64(11)).astype(np.float64) / 2**53
