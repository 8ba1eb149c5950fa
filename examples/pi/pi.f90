! Each MPI rank integrates 4 / (1 + x^2) over its share of [0, 1], and the shares add up to pi.
!
! Usage: mpirun -n 4 pi TRACE_FOLDER
program pi
    use, intrinsic :: iso_fortran_env, only: error_unit, real64
    use mpi_f08
    use weft
    implicit none

    integer, parameter :: strips_per_rank = 100000
    type(weft_trace) :: trace
    type(weft_stream) :: stream
    type(weft_event) :: share, total
    character(len=4096) :: folder
    real(real64) :: bounds(2), width, area
    integer :: rank, ranks, i

    if (command_argument_count() /= 1) then
        write (error_unit, "(a)") "usage: mpirun -n 4 pi TRACE_FOLDER"
        stop 2
    end if
    call get_command_argument(1, folder)
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)

    share = weft_declare("share", [weft_field("bounds", weft_real64, is_array=.true.), weft_field("area", weft_real64)])
    total = weft_declare("total", [weft_field("ranks", weft_int32), weft_field("pi", weft_real64)])
    trace = weft_open(folder)
    stream = weft_open_stream(trace, rank)

    call weft_enter(stream, "integrate")
    bounds = real([rank, rank + 1], real64)/ranks
    width = (bounds(2) - bounds(1))/strips_per_rank
    area = 0
    do i = 1, strips_per_rank
        area = area + width*4/(1 + (bounds(1) + (i - 0.5_real64)*width)**2)
    end do
    call weft_exit(stream, "integrate")
    call weft_record(stream, share, bounds, area)

    call MPI_Allreduce(MPI_IN_PLACE, area, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    if (rank == 0) call weft_record(stream, total, ranks, area)

    call weft_close(trace)
    call MPI_Finalize()
end program
