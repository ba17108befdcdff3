"""Each animal's own random stream: SFC64 in four words, with a ziggurat for normal draws.

A NumPy Generator would cost 7 µs a call and 1 kB an animal. These draws are NumPy's own for the
same state, which is how they are tested.
"""

import math
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from abm.compiler.machine_code import compiled
from abm.compiler.primitives import (
    called_by_methods,
    give_methods,
    overwrite,
    usually,
    working_copy,
)

STREAM = np.dtype([(word, uint64) for word in ("a", "b", "c", "counter")], align=True)
NOTHING_TO_DRAW = "integer(n) needs an n of at least 1"
TAIL = 3.6541528853610088  # where the tail of a ziggurat of 256 layers begins


def _ziggurat() -> tuple[NDArray[uint64], NDArray[np.float64], NDArray[np.float64]]:
    """Each layer's core, width and height (Marsaglia & Tsang 2000), the sign in the width."""
    base = math.exp(-(TAIL**2) / 2)
    area = TAIL * base + math.sqrt(math.pi / 2) * math.erfc(TAIL / math.sqrt(2))
    edges = [TAIL]
    while len(edges) < 255:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    edge = np.array([0.0, *reversed(edges)])
    width = np.array([area / base, *edge[1:]]) / 2**52
    core = (np.roll(edge, 1) / width).astype(uint64)
    return np.tile(core, 2), np.concatenate([width, -width]), np.exp(-(edge**2) / 2)


CORE, WIDTH, HEIGHT = _ziggurat()


def stream_key(seed: int, *whose: int) -> NDArray[Any]:
    """The three words from which streams start: those of a replicate, a group and a generation."""
    return np.random.SeedSequence(seed, spawn_key=whose).generate_state(3, uint64)


def lots_from(key: NDArray[Any]) -> NDArray[Any]:
    """One stream that belongs to no animal, as the field `draws` of an array of one."""
    lots = np.zeros(1, np.dtype([("draws", STREAM)], align=True))
    _start(lots["draws"], 0, key, 0)
    return lots


def start_stream(stream: Any, key: Any, index: int) -> None:
    """Start the stream of animal `index`, which depends on no other animal."""
    step = uint64(index) * uint64(0x9E3779B97F4A7C15)
    stream.a = _split_mix(key[0] + step)
    stream.b = _split_mix(key[1] + step)
    stream.c = _split_mix(key[2] + step)
    stream.counter = 1


def _split_mix(word: uint64) -> uint64:
    word = (word ^ (word >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> uint64(27))) * uint64(0x94D049BB133111EB)
    return word ^ (word >> uint64(31))


def bits(stream: Any) -> Any:
    word = stream.a + stream.b + stream.counter
    stream.counter += uint64(1)
    stream.a = stream.b ^ (stream.b >> uint64(11))
    stream.b = stream.c + (stream.c << uint64(3))
    stream.c = ((stream.c << uint64(24)) | (stream.c >> uint64(40))) + word
    return word


def uniform(stream: Any) -> Any:
    return np.int64(bits(stream) >> uint64(11)) * 2.0**-53


def exponential(stream: Any) -> Any:
    return -math.log(1.0 - uniform(stream))


def integer(stream: Any, stop: int) -> Any:
    if stop < 1:
        raise ValueError(NOTHING_TO_DRAW)
    return int(uniform(stream) * stop)


def normal(stream: Any) -> Any:
    word = bits(stream)
    draw, in_core = _candidate(word)
    if usually(in_core):
        return draw
    spare = working_copy(stream)  # a call on the stream itself would push it out of registers
    draw = _beyond_the_core(spare, word, draw)
    overwrite(stream, spare)
    return draw


def _candidate(word: Any) -> tuple[Any, Any]:
    signed_layer, size = word & uint64(511), (word >> uint64(9)) & uint64(2**52 - 1)
    return np.int64(size) * WIDTH[signed_layer], size < CORE[signed_layer]


def _beyond_the_core(stream: Any, word: Any, draw: float) -> Any:
    """The one draw in seventy that falls in a wedge of the ziggurat, or in its tail."""
    while True:
        layer = word & uint64(255)
        if layer == 0:
            break
        low = HEIGHT[layer]
        height = low + (HEIGHT[layer - uint64(1)] - low) * uniform(stream)
        # The curve is at low e^x, and 1 + x <= e^x <= 1 + x + x², which nearly always settles it.
        x = 0.5 * ((WIDTH[layer] * 2.0**52) ** 2 - draw * draw)
        if height < low * (1 + x) or (
            height < low * (1 + x + x * x) and height < low * math.exp(x)
        ):
            return draw
        word = bits(stream)
        draw, in_core = _candidate(word)
        if in_core:
            return draw
    while True:
        beyond = exponential(stream) / TAIL
        if 2 * exponential(stream) > beyond * beyond:
            return -(TAIL + beyond) if word & uint64(2**17) else TAIL + beyond


@compiled
def _start(streams: NDArray[Any], row: int, key: NDArray[Any], index: int) -> None:
    start_stream(streams[row], key, index)


@compiled
def _draw_normal(streams: NDArray[Any], row: int) -> Any:
    return normal(streams[row])


@compiled
def _draw_bits(streams: NDArray[Any], row: int) -> Any:
    return bits(streams[row])


class Stream:
    """An animal's random numbers. In a rule and in plain Python the draws are the same."""

    def __init__(self, streams: NDArray[Any], row: int) -> None:
        self._streams, self._row = streams, row

    def normal(self) -> float:
        """A standard normal draw."""
        return float(_draw_normal(self._streams, self._row))

    def uniform(self) -> float:
        """A draw from [0, 1)."""
        return (int(self.bits()) >> 11) * 2.0**-53

    def exponential(self) -> float:
        """An exponential draw with mean 1."""
        return -math.log(1.0 - self.uniform())

    def integer(self, stop: int) -> int:
        """One of 0, 1, ..., `stop` - 1."""
        if stop < 1:
            raise ValueError(NOTHING_TO_DRAW)
        return int(self.uniform() * stop)

    def bits(self) -> uint64:
        """The 64 random bits from which the other draws are made."""
        return uint64(_draw_bits(self._streams, self._row))

    def start_stream(self, key: NDArray[Any], index: int) -> None:
        """Start again, as the stream of animal `index` under this key."""
        _start(self._streams, self._row, key, index)


called_by_methods(_split_mix)
called_by_methods(_candidate)
called_by_methods(_beyond_the_core, inline=False)
give_methods(STREAM, (start_stream, bits, uniform, exponential, integer, normal), Stream)
