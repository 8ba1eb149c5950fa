/* An output plugin: each event as a line of KEY=VALUE pairs, which log tools know as logfmt. */
#include <weft/plugin.h>

#include <inttypes.h>

/* Escapes whatever could end a value or a line, and in a key also spaces and equals signs. */
static void put_text(FILE* out, const char* text, bool is_key) {
    for (const unsigned char* c = (const unsigned char*)text; *c != 0; ++c) {
        const bool is_special = *c < ' ' || *c == '"' || *c == '\\' || (is_key && (*c == ' ' || *c == '='));
        fprintf(out, is_special ? "\\u%04x" : "%c", *c);
    }
}

/* A field with parts becomes one pair for each. */
static void put_field(FILE* out, const char* name, const weft_plugin_value* value) {
    const weft_plugin_kind kind = value->type->kind;
    if (*value->type->name != '\0') name = value->type->name;
    if (kind >= WEFT_PLUGIN_STRUCTURE) {
        for (size_t i = 0; i < value->size; ++i) put_field(out, name, &value->as.parts[i]);
        return;
    }
    fputc(' ', out);
    put_text(out, name, true);
    if (kind == WEFT_PLUGIN_TEXT) {
        fputs("=\"", out);
        put_text(out, value->as.text, false);
        fputc('"', out);
    } else if (kind == WEFT_PLUGIN_BYTES) {
        fputc('=', out);
        for (size_t i = 0; i < value->size; ++i) fprintf(out, "%02x", value->as.bytes[i]);
    } else if (kind == WEFT_PLUGIN_REAL) {
        fprintf(out, "=%.17g", value->as.real);
    } else if (kind == WEFT_PLUGIN_SIGNED) {
        fprintf(out, "=%" PRId64, value->as.signed_integer);
    } else {
        fprintf(out, "=%" PRIu64, value->as.unsigned_integer);
    }
}

static int write_event(weft_plugin_run* run, const weft_plugin_event* event) {
    if (event->has_time) fprintf(run->out, "ns=%" PRId64 " ", event->ns);
    fputs("event=\"", run->out);
    put_text(run->out, event->event_class->name, false);
    fputc('"', run->out);
    put_field(run->out, "", &event->context);
    put_field(run->out, "", &event->fields);
    fputc('\n', run->out);
    return 0;
}

const weft_plugin* weft_plugin_entry(void) {
    static const weft_plugin plugin = {.version = WEFT_PLUGIN_VERSION, .write = write_event};
    return &plugin;
}
