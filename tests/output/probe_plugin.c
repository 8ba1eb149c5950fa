/* A plugin that writes what it is shown of the schema into a folder, and fails, sleeps or is interrupted when an option
 * says so. */
#include <weft/plugin.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void put_type(FILE* out, const weft_plugin_type* type) {
    fprintf(out, " %s:%d/%u", type->name, (int)type->kind, type->bits);
    for (size_t i = 0; i < type->label_count; ++i)
        fprintf(out, "(%s=%d)", type->labels[i].text, (int)type->labels[i].low);
    for (size_t i = 0; i < type->part_count; ++i) put_type(out, &type->parts[i]);
}

static bool is_asked(const weft_plugin_run* run, const char* option) {
    return *run->options != NULL && strcmp(*run->options, option) == 0;
}

static int start(weft_plugin_run* run) {
    char path[4096];
    snprintf(path, sizeof path, "%s/schema", run->folder);
    FILE* out = run->state = fopen(path, "w");
    const weft_plugin_value* environment = &run->traces[0]->environment;
    for (size_t i = 0; i < environment->size; ++i)
        fprintf(out, "%s=%s\n", environment->as.parts[i].type->name, environment->as.parts[i].as.text);
    for (size_t i = 0; i < run->stream_count; ++i)
        fprintf(out, "%s %s\n", run->streams[i]->file, run->streams[i]->clock_name);
    for (size_t i = 0; i < run->class_count; ++i) {
        fputs(run->classes[i]->name, out);
        put_type(out, run->classes[i]->context);
        put_type(out, run->classes[i]->fields);
        fputc('\n', out);
    }
    return 0;
}

static int write_event(weft_plugin_run* run, const weft_plugin_event* event) {
    if (is_asked(run, "interrupt") && event->ns == 0) raise(SIGINT);
    if (is_asked(run, "slow") && event->ns == 0) sleep(1);
    if (!is_asked(run, "fail")) return 0;
    snprintf(run->error, sizeof run->error, "no room for %s", event->event_class->name);
    return 1;
}

static int finish(weft_plugin_run* run) { return fclose(run->state); }

const weft_plugin* weft_plugin_entry(void) {
    static weft_plugin plugin = {WEFT_PLUGIN_VERSION, true, start, write_event, finish};
    if (getenv("PROBE_IS_FROM_THE_FUTURE") != NULL) ++plugin.version;
    return &plugin;
}
