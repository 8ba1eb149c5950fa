#include "import/otf2/events.hpp"

#include "output/ctf/recipe.hpp"
#include "schema/packet_classes.hpp"

namespace weft::import::otf2 {
namespace {

Member integer(const char* name) { return {name, number_class(FieldKind::signed_integer, 32)}; }
Member amount(const char* name) { return unsigned_member(name, 64); }
Member hexadecimal(const char* name) { return {name, number_class(FieldKind::unsigned_integer, 64, host_order, 16)}; }
Member text(const char* name) { return {name, string_class()}; }

Member choice(const char* name, std::initializer_list<const char*> labels) {
    std::vector<Mapping> mappings;
    for (const char* label : labels) mappings.push_back({label, {{std::ssize(mappings), std::ssize(mappings)}}});
    Member member = unsigned_member(name, 8);
    member.type.mappings = std::make_shared<const std::vector<Mapping>>(std::move(mappings));
    return member;
}

// In the order of Event.
std::vector<EventClass> make_classes() {
    const Member peer = integer("peer"), tag = integer("tag"), comm = hexadecimal("comm"), bytes = amount("bytes"),
                 request = amount("request"), caller = unsigned_member("caller", 32), name = text("name"),
                 address = hexadecimal("address"), offset = unsigned_member("offset", 8),
                 number = unsigned_member("number", 32);
    std::vector<EventClass> classes;
    const auto add = [&](const char* own_name, std::vector<Member> members) {
        classes.push_back({.id = classes.size(), .name = own_name, .payload = structure_class(std::move(members))});
    };
    add("region_enter", {name});
    add("region_enter", {name, caller, integer("team_size")});
    add("region_exit", {name});
    add("counter", {name, {"value", number_class(FieldKind::floating_point, 64)}});
    add("process:start", {text("host"), text("command"), integer("cpu"), integer("cpu_count")});
    add("object_loaded", {text("path"), hexadecimal("base"), amount("size"), text("build_id")});
    add("stack:frame", {unsigned_member("id", 32), caller, address, offset});
    add("stack:sample", {amount("cpu_ns"), caller, address, offset});
    add("thread:ready", {amount("ready_ns")});
    add("io:totals",
        {text("path"), amount("calls"), amount("read_bytes"), amount("written_bytes"), amount("inside_ns")});
    add("mpi:send", {peer, tag, comm, bytes, request, number});
    add("mpi:send_done", {request});
    add("mpi:send_failed", {peer, tag, comm});
    add("mpi:post", {peer, tag, comm, request});
    add("mpi:receive", {peer, tag, comm, bytes, request, number});
    add("mpi:probe", {peer, tag, comm});
    add("mpi:cancel", {request});
    add("mpi:collective",
        {comm, amount("sequence"),
         choice("pattern", {"all_to_all", "one_to_all", "all_to_one", "prefix", "other", "neighbours"}),
         integer("root"), integer("member"), bytes, request, integer("size")});
    add("mpi:collective_done", {request});
    add("mpi:neighbour", {comm, peer, unsigned_member("is_source", 8)});
    add("mpi:epoch",
        {comm, peer,
         choice("step", {"post", "start", "complete", "wait", "lock_exclusive", "lock_shared", "unlock", "flush"})});
    add("mpi:access",
        {comm, peer,
         choice("operation", {"put", "get", "accumulate", "get_accumulate", "fetch_and_op", "compare_and_swap"}),
         bytes});
    add("mpi:io", {comm, choice("operation", {"read", "write"}), bytes, request});
    add("mpi:io_done", {request});
    add("mpi:polls",
        {amount("count"), amount("length_ns"), amount("age_ns"), amount("inside_ns"), amount("asleep_ns")});
    add("mpi:pause", {});
    add("mpi:resume", {});
    add("mpi:name", {comm, name});
    add("mpi:file", {comm, text("path")});
    add("mpi:unknown_done", {});
    add("mpi:abandon", {request, number});
    return classes;
}

}  // namespace

const std::vector<EventClass>& event_classes() {
    static const std::vector<EventClass> classes = make_classes();
    return classes;
}

void record(StreamWriter& stream, Event event, std::uint64_t ns, std::initializer_list<Value> values) {
    std::string payload;
    const Member* field = event_classes()[static_cast<std::size_t>(event)].payload->members.data();
    for (const Value& value : values) {
        const FieldClass& type = field++->type;
        if (type.kind == FieldKind::string) {
            (payload += value.text) += '\0';
        } else {
            output::ctf::put_number(payload, value.bits, static_cast<unsigned>(type.length / 8));
        }
    }
    stream.record(static_cast<std::uint16_t>(event), ns, payload);
}

}  // namespace weft::import::otf2
