/* Records an event with a time that samples have long passed. */
#include <weft/writer.h>

#include "spin.h"

WEFT_EVENT(late, "late", WEFT_FIELD(int32, number))

int main(void) {
    weft_stream* stream = weft_thread_stream(weft_open("own", NULL, NULL));
    const uint64_t begin_ns = weft_clock_now(&stream->clock);
    spin(30);
    return !WEFT_RECORD_AT(late, begin_ns, stream, 1);
}
