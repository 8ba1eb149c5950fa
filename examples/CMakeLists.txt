set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI)

if(MPI_CXX_FOUND)
  add_executable(halo halo/halo.cpp)
  target_link_libraries(halo PRIVATE weft::writer MPI::MPI_CXX)
endif()
