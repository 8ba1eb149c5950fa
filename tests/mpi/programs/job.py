"""Rank 0 broadcasts, and rank 1 answers with an array and an object. mpi4py takes MPI 4's calls wherever it
finds them."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
numbers = array("i", [42 if world.rank == 0 else 0] * 10)
world.Bcast(numbers, root=0)
if world.rank == 1:
    world.Send(array("i", [sum(numbers)] * 10), dest=0, tag=1)
    world.send({"answer": numbers[0]}, dest=0, tag=2)
else:
    world.Recv(numbers, source=1, tag=1)
    print(numbers[0], world.recv(source=1, tag=2))
