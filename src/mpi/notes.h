/* What `weft record` and the library in the ranks agree on. */
#ifndef WEFT_MPI_NOTES_H
#define WEFT_MPI_NOTES_H

/* Within the trace's folder. `weft record` makes it, and reads and removes it after the run. */
#define WEFT_NOTES_FOLDER ".weft/record"

/* One line, which says why there are no wrappers for the program's MPI. */
#define WEFT_NO_WRAPPERS_NOTE "no-wrappers"

/* Beside the preloaded library. The wrappers for libmpi.so.40 are weft/pmpi-libmpi.so.40. */
#define WEFT_WRAPPERS_FOLDER "weft"
#define WEFT_WRAPPERS_PREFIX "pmpi-"

#endif
