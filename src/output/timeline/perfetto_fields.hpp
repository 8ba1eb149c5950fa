// The numbers of the fields that Weft writes, from the files under protos/perfetto/trace in Perfetto's repository.
#pragma once

#include <cstdint>

namespace weft::output::perfetto {

using Field = std::uint32_t;

namespace trace {
inline constexpr Field packet = 1;
}

namespace packet {
inline constexpr Field timestamp = 8, sequence_id = 10, track_event = 11, interned_data = 12, sequence_flags = 13,
                       track_descriptor = 60;
inline constexpr std::uint32_t clears_interned_data = 1, needs_interned_data = 2;
}  // namespace packet

namespace track_descriptor {
inline constexpr Field uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8, child_ordering = 11,
                       sibling_order_rank = 12;
inline constexpr std::int32_t explicit_ordering = 3;
}  // namespace track_descriptor

namespace process_descriptor {
inline constexpr Field pid = 1, process_name = 6;
}

namespace thread_descriptor {
inline constexpr Field pid = 1, tid = 2, thread_name = 5;
}

namespace track_event {
inline constexpr Field debug_annotations = 4, type = 9, name_iid = 10, track_uuid = 11, categories = 22,
                       double_counter_value = 44, flow_ids = 47, terminating_flow_ids = 48;
enum Type : std::int32_t { slice_begin = 1, slice_end = 2, instant = 3, counter = 4 };
}  // namespace track_event

namespace annotation {
inline constexpr Field name_iid = 1, bool_value = 2, uint_value = 3, int_value = 4, double_value = 5, string_value = 6,
                       pointer_value = 7, dict_entries = 11, array_values = 12;
}

namespace interned_data {
inline constexpr Field event_names = 2, annotation_names = 3;
inline constexpr Field iid = 1, name = 2;  // of an entry of either
}  // namespace interned_data

}  // namespace weft::output::perfetto
