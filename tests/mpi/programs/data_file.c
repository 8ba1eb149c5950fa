/* Its data file gets descriptor 2 before MPI starts. */
#include <mpi.h>

#include <fcntl.h>
#include <unistd.h>

int main(int argc, char** argv) {
    close(STDERR_FILENO);
    if (open("data", O_WRONLY | O_CREAT | O_TRUNC, 0666) != STDERR_FILENO) return 1;
    MPI_Init(&argc, &argv);
    MPI_Finalize();
    return write(STDERR_FILENO, "data", 4) != 4;
}
