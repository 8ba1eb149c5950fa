! The same calls through each of the three Fortran bindings. START names the one that starts and ends MPI.
! Rank 0 prints a checksum of all that the ranks have received, and how many messages they have sent.
! The window's memory is allocated, since MPICH 4.0 puts data in the wrong place unless it is aligned to 16 bytes.

#define BODY \
    integer :: rank, ranks, right, error, got(3), value, total; \
    integer, allocatable :: memory(:); \
    logical :: done; \
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error); \
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error); \
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error); \
    right = mod(ranks - rank, ranks); \
    value = rank + checksum; \
    call MPI_Irecv(got(1), 1, MPI_INTEGER, MPI_ANY_SOURCE, 1, reversed, requests(1), error); \
    call MPI_Irecv(got(2), 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, requests(2), error); \
    call MPI_Send(value, 1, MPI_INTEGER, right, 1, reversed, error); \
    call MPI_Isend(value, 1, MPI_INTEGER, right, 1, reversed, requests(3), error); \
    done = .false.; \
    do while (.not. done); call MPI_Test(requests(2), done, MPI_STATUS_IGNORE, error); end do; \
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, error); \
    call MPI_Send_init(value, 1, MPI_INTEGER, right, 1, reversed, requests(1), error); \
    call MPI_Start(requests(1), error); \
    call MPI_Recv(got(3), 1, MPI_INTEGER, MPI_ANY_SOURCE, 1, reversed, MPI_STATUS_IGNORE, error); \
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error); \
    call MPI_Request_free(requests(1), error); \
    call MPI_Barrier(reversed, error); \
    call MPI_Pcontrol(0); \
    call MPI_Barrier(reversed, error); \
    call MPI_Pcontrol(1); \
    call MPI_Type_contiguous(2, MPI_INTEGER, pair, error); \
    call MPI_Type_commit(pair, error); \
    call MPI_File_open(reversed, 'together', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error); \
    call MPI_File_write_at_all(file, int(8 * rank, MPI_OFFSET_KIND), got, 1, pair, MPI_STATUS_IGNORE, error); \
    call MPI_File_close(file, error); \
    call MPI_Type_free(pair, error); \
    allocate(memory(1), source=0); \
    call MPI_Win_create(memory, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, reversed, window, error); \
    call MPI_Win_fence(0, window, error); \
    call MPI_Put(value, 1, MPI_INTEGER, right, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, window, error); \
    call MPI_Win_fence(0, window, error); \
    call MPI_Win_free(window, error); \
    call MPI_Comm_free(reversed, error); \
    value = (sum(got) + memory(1)) * (rank + 1); \
    call MPI_Allreduce(value, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error); \
    checksum = mod(total, 10007)

subroutine with_header(checksum)
    implicit none
    include 'mpif.h'
    integer :: checksum, reversed, requests(3), pair, file, window
    BODY
end subroutine

subroutine with_module(checksum)
    use mpi
    implicit none
    integer :: checksum, reversed, requests(3), pair, file, window
    BODY
end subroutine

subroutine with_f08(checksum)
    use mpi_f08
    implicit none
    integer :: checksum
    type(MPI_Comm) :: reversed
    type(MPI_Request) :: requests(3)
    type(MPI_Datatype) :: pair
    type(MPI_File) :: file
    type(MPI_Win) :: window
    BODY
end subroutine

program bindings
    use START
    implicit none
    integer :: checksum = 1, rank, ranks, error
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call with_header(checksum)
    call with_module(checksum)
    call with_f08(checksum)
    if (rank == 0) print '("checksum ", i0, /, "messages ", i0)', checksum, 9 * ranks
    call MPI_Finalize(error)
end program
