include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

add_library(logfmt MODULE plugin/logfmt.c)
target_include_directories(logfmt PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(logfmt PROPERTIES PREFIX "")

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI)

if(MPI_CXX_FOUND)
  add_executable(halo halo/halo.cpp)
  target_link_libraries(halo PRIVATE weft::writer MPI::MPI_CXX)
endif()

if(MPI_C_FOUND)
  add_executable(ring ring/ring.c)
  target_link_libraries(ring PRIVATE weft::writer MPI::MPI_C)
  add_executable(pairs pairs/pairs.c)
  target_link_libraries(pairs PRIVATE MPI::MPI_C m)
endif()

if(MPI_Fortran_FOUND AND MPI_Fortran_HAVE_F08_MODULE)
  add_executable(pi pi/pi.f90)
  target_link_libraries(pi PRIVATE weft::fortran MPI::MPI_Fortran)
endif()
