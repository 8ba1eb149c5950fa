"""The calls of job.c, from functions that are taken out of MPICH's library by name."""

import ctypes

WORLD, INT, SUM, STATUS_IGNORE = 0x44000000, 0x4C000405, 0x58000003, ctypes.c_void_p(1)

assert not hasattr(ctypes.CDLL(None), "MPI_Init")
mpi = ctypes.CDLL("libmpich.so.12")
send = mpi.MPI_Send
rank, value, total = ctypes.c_int(), ctypes.c_int(7), ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
for tag in range(3):
    if rank.value == 0:
        mpi.MPI_Recv(ctypes.byref(value), 1, INT, 1, tag, WORLD, STATUS_IGNORE)
    else:
        send(ctypes.byref(ctypes.c_int(tag)), 1, INT, 0, tag, WORLD)
mpi.MPI_Allreduce(ctypes.byref(value), ctypes.byref(total), 1, INT, SUM, WORLD)
if rank.value == 0:
    print("sum", total.value)
mpi.MPI_Finalize()
