/* An MPI that Weft has no wrappers for. With PROGRAM, a program that uses it. */
int MPI_Init(int* argc, char*** argv);
int MPI_Send(const void* data, int count, int type, int peer, int tag, int comm);

#ifdef PROGRAM
int main(int argc, char** argv) { return MPI_Init(&argc, &argv) + MPI_Send(argv, 1, 2, 3, 4, 5); }
#endif

#ifdef LIBRARY
__attribute__((visibility("default"))) int MPI_Init(int* argc, char*** argv) { return *argc < 1 || **argv == 0; }

__attribute__((visibility("default"))) int MPI_Send(const void* data, int count, int type, int peer, int tag,
                                                    int comm) {
    return (data != 0) + count + type + peer + tag + comm;
}
#endif
