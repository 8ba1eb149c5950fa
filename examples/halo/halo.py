"""One rank of halo.cpp in Python. It writes the same events into the same trace.

    mpirun -n 3 halo TRACE_FOLDER : -n 1 python3 halo.py TRACE_FOLDER
"""

import sys

import numpy
from mpi4py import MPI

import weft

Send = weft.EventType("send", {"peer": "int32", "value": float})
Receive = weft.EventType("receive", {"peer": "int32", "value": float})
Step = weft.EventType("step", {"number": "int32", "change": float})

world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
stream = weft.Writer(sys.argv[1]).stream(world.rank)


def shift(value: float, to: int, source: int) -> float:
    received = numpy.zeros(1)
    stream.record(Send, to, value)
    world.Sendrecv(numpy.array([value]), to, recvbuf=received, source=source)
    stream.record(Receive, source, received[0])
    return float(received[0])


cells = numpy.full(50_000 + 2, 100.0 * world.rank)
world.Barrier()
for number in range(100):
    with stream.region("exchange"):
        cells[0] = shift(cells[-2], right, left)
        cells[-1] = shift(cells[1], left, right)
    with stream.region("compute"):
        updated = (cells[:-2] + 2 * cells[1:-1] + cells[2:]) / 4
        change = abs(updated - cells[1:-1]).max(keepdims=True)
        cells[1:-1] = updated
    with stream.region("reduce"):
        world.Allreduce(MPI.IN_PLACE, change, MPI.MAX)
    stream.record(Step, number, change[0])
