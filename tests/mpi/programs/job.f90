! The same calls as job.c makes.
program job
    implicit none
    include 'mpif.h'
    integer :: rank, tag, error, total, value = 7
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    do tag = 0, 2
        if (rank == 0) call MPI_Recv(value, 1, MPI_INTEGER, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        if (rank == 1) call MPI_Send(tag, 1, MPI_INTEGER, 0, tag, MPI_COMM_WORLD, error)
    end do
    call MPI_Allreduce(value, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (rank == 0) print '("sum ", i0)', total
    flush(6)
    call MPI_Finalize(error)
end program
