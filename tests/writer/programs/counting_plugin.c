/* Built twice, with another name for its function. */
static void NAME(void) {}

__attribute__((visibility("default"), no_instrument_function)) void call(int times) {
    while (times-- > 0) NAME();
}
