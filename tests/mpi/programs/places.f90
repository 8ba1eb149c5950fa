module solver
  use mpi
contains
  subroutine exchange()
    integer :: error
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end subroutine
end module

program places
  use solver
  integer :: error
  call MPI_Init(error)
  call exchange()
  call MPI_Finalize(error)
end program
