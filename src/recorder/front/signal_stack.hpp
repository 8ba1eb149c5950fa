// A stack on which samples are taken. The thread's own may be a coroutine's, with no room even for the kernel's frame.
#pragma once

namespace weft::mpi {

// Gives the calling thread one, until it ends. The program sees only the stacks that it has set with sigaltstack().
void provide_signal_stack();

}  // namespace weft::mpi
