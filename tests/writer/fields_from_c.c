#include <weft/regions.h>
#include <weft/writer.h>

struct point {
    int16_t x, y;
};

static const weft_field point_members[] = {{"x", WEFT_TYPE_int16}, {"y", WEFT_TYPE_int16}};
static uint64_t point_size(const struct point* point) { return sizeof point->x + sizeof point->y; }
static unsigned char* point_write(unsigned char* at, const struct point* point) {
    return weft_put(weft_put(at, &point->x, sizeof point->x), &point->y, sizeof point->y);
}

static const weft_label states[] = {{"idle", 0, 0}, {"busy", 1, 9}};

WEFT_EVENT(empty, "c:empty")
WEFT_EVENT(scalars, "c:scalars", WEFT_FIELD(int8, a), WEFT_FIELD(uint64, b), WEFT_FIELD(hex32, c), WEFT_FIELD(float, d),
           WEFT_FIELD(pointer, e), WEFT_FIELD(bool, f), WEFT_ENUM(uint8, g, states), WEFT_ENUM(hex8, h, states))
WEFT_EVENT_AT(WEFT_LEVEL_DEBUG, lists, "c:lists", WEFT_STRING(note), WEFT_STRING(none), WEFT_UTF8(text),
              WEFT_ARRAY(double, at, 2), WEFT_SEQUENCE(int32, some), WEFT_BLOB(data))
WEFT_EVENT(user, "c:user", WEFT_STRUCT(struct point, where, point_members, point_size, point_write))

void record_from_c(weft_stream* stream) {
    const double at[] = {1, 2};
    const int32_t some[] = {7};
    const struct point where = {3, 4};
    weft_enter(stream, "from C");
    WEFT_RECORD(empty, stream);
    WEFT_RECORD(scalars, stream, -1, UINT64_MAX, 255, 0.5F, NULL, true, 2, 3);
    WEFT_RECORD(lists, stream, "halo", NULL, "\xC3\xA9", 2, at, some, 1, NULL, 0);
    WEFT_RECORD(user, stream, &where);
    weft_exit(stream, "from C");
    WEFT_RECORD_AT(empty, WEFT_TIME_LIMIT / 2, stream);
    WEFT_RECORD(empty, NULL);
}
