#include "import/rtems_ids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weft::import {
namespace {

// Version 10 numbers these from 0, and gives them no time.
constexpr std::string_view untimed_names =
    "EMPTY VERSION ARCH BSP FREQUENCY MULTILIB PER_CPU_COUNT PER_CPU_DISCARD PER_CPU_OVERFLOW PROCESSOR "
    "PROCESSOR_MAXIMUM THREAD_ID THREAD_NAME TIME_ADJUSTMENT TOOLS UNRELIABLE_TIME VERSION_CONTROL_KEY ";

// And these after them.
constexpr std::string_view timed_names =
    "ACCEPT_ENTRY ACCEPT_EXIT ADDRESS ALIGNED_ALLOC_ENTRY ALIGNED_ALLOC_EXIT ARG_0 ARG_1 ARG_2 ARG_3 ARG_4 ARG_5 "
    "ARG_6 ARG_7 ARG_8 ARG_9 BIND_ENTRY BIND_EXIT BUFFER CALLER CALLOC_ENTRY CALLOC_EXIT CHOWN_ENTRY CHOWN_EXIT "
    "CLOSE_ENTRY CLOSE_EXIT CONNECT_ENTRY CONNECT_EXIT ETHER_INPUT ETHER_OUTPUT ERRNO FATAL_CODE FATAL_SOURCE "
    "FCHMOD_ENTRY FCHMOD_EXIT FCNTL_ENTRY FCNTL_EXIT FDATASYNC_ENTRY FDATASYNC_EXIT FREE_ENTRY FREE_EXIT FSTAT_ENTRY "
    "FSTAT_EXIT FSYNC_ENTRY FSYNC_EXIT FTRUNCATE_ENTRY FTRUNCATE_EXIT FUNCTION_ENTRY FUNCTION_EXIT GETSOCKOPT_ENTRY "
    "GETSOCKOPT_EXIT HEAP_ALLOC HEAP_FREE HEAP_SIZE HEAP_USAGE INTERRUPT_ENTRY INTERRUPT_EXIT INTERRUPT_INSTALL "
    "INTERRUPT_REMOVE INTERRUPT_SERVER_ENTRY INTERRUPT_SERVER_EXIT INTERRUPT_SERVER_INSTALL INTERRUPT_SERVER_MOVE "
    "INTERRUPT_SERVER_REMOVE INTERRUPT_SERVER_TRIGGER IOCTL_ENTRY IOCTL_EXIT IP6_INPUT IP6_OUTPUT IP_INPUT IP_OUTPUT "
    "ISR_DISABLE ISR_ENABLE ISR_LOCK_ACQUIRE_ENTRY ISR_LOCK_ACQUIRE_EXIT ISR_LOCK_ADDRESS ISR_LOCK_DESTROY "
    "ISR_LOCK_INITIALIZE ISR_LOCK_NAME ISR_LOCK_RELEASE KEVENT_ENTRY KEVENT_EXIT KQUEUE_ENTRY KQUEUE_EXIT LENGTH LINE "
    "LINK_ENTRY LINK_EXIT LISTEN_ENTRY LISTEN_EXIT LSEEK_ENTRY LSEEK_EXIT MALLOC_ENTRY MALLOC_EXIT MEMORY MKNOD_ENTRY "
    "MKNOD_EXIT MMAP_ENTRY MMAP_EXIT MOUNT_ENTRY MOUNT_EXIT OPEN_ENTRY OPEN_EXIT PAGE_ALLOC PAGE_FREE POLL_ENTRY "
    "POLL_EXIT POSIX_MEMALIGN_ENTRY POSIX_MEMALIGN_EXIT READ_ENTRY READ_EXIT READLINK_ENTRY READLINK_EXIT READV_ENTRY "
    "READV_EXIT REALLOC_ENTRY REALLOC_EXIT RECV_ENTRY RECV_EXIT RECVFROM_ENTRY RECVFROM_EXIT RECVMSG_ENTRY "
    "RECVMSG_EXIT REGISTERS RENAME_ENTRY RENAME_EXIT RETURN_0 RETURN_1 RETURN_2 RETURN_3 RETURN_4 RETURN_5 RETURN_6 "
    "RETURN_7 RETURN_8 RETURN_9 RTEMS_BARRIER_CREATE RTEMS_BARRIER_DELETE RTEMS_BARRIER_RELEASE RTEMS_BARRIER_WAIT "
    "RTEMS_CALLOC_ENTRY RTEMS_CALLOC_EXIT RTEMS_EVENT_RECEIVE RTEMS_EVENT_SEND RTEMS_EVENT_SYSTEM_RECEIVE "
    "RTEMS_EVENT_SYSTEM_SEND RTEMS_MALLOC_ENTRY RTEMS_MALLOC_EXIT RTEMS_MESSAGE_QUEUE_BROADCAST "
    "RTEMS_MESSAGE_QUEUE_CREATE RTEMS_MESSAGE_QUEUE_DELETE RTEMS_MESSAGE_QUEUE_FLUSH RTEMS_MESSAGE_QUEUE_RECEIVE "
    "RTEMS_MESSAGE_QUEUE_SEND RTEMS_MESSAGE_QUEUE_URGENT RTEMS_PARTITION_CREATE RTEMS_PARTITION_DELETE "
    "RTEMS_PARTITION_GET_BUFFER RTEMS_PARTITION_RETURN_BUFFER RTEMS_RATE_MONOTONIC_CANCEL RTEMS_RATE_MONOTONIC_CREATE "
    "RTEMS_RATE_MONOTONIC_DELETE RTEMS_RATE_MONOTONIC_PERIOD RTEMS_SEMAPHORE_CREATE RTEMS_SEMAPHORE_DELETE "
    "RTEMS_SEMAPHORE_FLUSH RTEMS_SEMAPHORE_OBTAIN RTEMS_SEMAPHORE_RELEASE RTEMS_TIMER_CANCEL RTEMS_TIMER_CREATE "
    "RTEMS_TIMER_DELETE RTEMS_TIMER_FIRE_AFTER RTEMS_TIMER_FIRE_WHEN RTEMS_TIMER_RESET RTEMS_TIMER_SERVER_FIRE_AFTER "
    "RTEMS_TIMER_SERVER_FIRE_WHEN SBWAIT_ENTRY SBWAIT_EXIT SBWAKEUP_ENTRY SBWAKEUP_EXIT SCHEDULER_ADD_PROCESSOR "
    "SCHEDULER_ASK_FOR_HELP SCHEDULER_BLOCK SCHEDULER_CANCEL_JOB SCHEDULER_ID SCHEDULER_MAP_PRIORITY SCHEDULER_NAME "
    "SCHEDULER_PIN SCHEDULER_RECONSIDER_HELP_REQUEST SCHEDULER_RELEASE_JOB SCHEDULER_REMOVE_PROCESSOR "
    "SCHEDULER_SCHEDULE SCHEDULER_SET_AFFINITY SCHEDULER_TICK SCHEDULER_UNBLOCK SCHEDULER_UNMAP_PRIORITY "
    "SCHEDULER_UNPIN SCHEDULER_UPDATE_PRIORITY SCHEDULER_WITHDRAW_NODE SCHEDULER_YIELD SELECT_ENTRY SELECT_EXIT "
    "SEND_ENTRY SEND_EXIT SENDMSG_ENTRY SENDMSG_EXIT SENDTO_ENTRY SENDTO_EXIT SETSOCKOPT_ENTRY SETSOCKOPT_EXIT "
    "SHUTDOWN_ENTRY SHUTDOWN_EXIT SOABORT_ENTRY SOABORT_EXIT SOACCEPT_ENTRY SOACCEPT_EXIT SOALLOC_ENTRY SOALLOC_EXIT "
    "SOBINDAT_ENTRY SOBINDAT_EXIT SOBIND_ENTRY SOBIND_EXIT SOCKET_ENTRY SOCKET_EXIT SOCLOSE_ENTRY SOCLOSE_EXIT "
    "SOCONNECT2_ENTRY SOCONNECT2_EXIT SOCONNECTAT_ENTRY SOCONNECTAT_EXIT SOCREATE_ENTRY SOCREATE_EXIT SODEALLOC_ENTRY "
    "SODEALLOC_EXIT SODISCONNECT_ENTRY SODISCONNECT_EXIT SOFREE_ENTRY SOFREE_EXIT SOLISTEN_ENTRY SOLISTEN_EXIT "
    "SONEWCONN_ENTRY SONEWCONN_EXIT SORECEIVE_ENTRY SORECEIVE_EXIT SORFLUSH_ENTRY SORFLUSH_EXIT SOSEND_ENTRY "
    "SOSEND_EXIT SOSHUTDOWN_ENTRY SOSHUTDOWN_EXIT STATVFS_ENTRY STATVFS_EXIT SYMLINK_ENTRY SYMLINK_EXIT TCP_CLOSE "
    "TCP_INPUT TCP_OUTPUT THREAD_BEGIN THREAD_CONTINUE_ENTRY THREAD_CONTINUE_EXIT THREAD_CREATE THREAD_DELETE "
    "THREAD_DISPATCH_DISABLE THREAD_DISPATCH_ENABLE THREAD_EXIT THREAD_EXITTED THREAD_PRIO_CURRENT_HIGH "
    "THREAD_PRIO_CURRENT_LOW THREAD_PRIO_REAL_HIGH THREAD_PRIO_REAL_LOW THREAD_QUEUE_ADDRESS THREAD_QUEUE_DESTROY "
    "THREAD_QUEUE_ENQUEUE THREAD_QUEUE_ENQUEUE_STICKY THREAD_QUEUE_EXTRACT THREAD_QUEUE_ID THREAD_QUEUE_INITIALIZE "
    "THREAD_QUEUE_NAME THREAD_QUEUE_SURRENDER THREAD_QUEUE_SURRENDER_STICKY THREAD_RESOURCE_OBTAIN "
    "THREAD_RESOURCE_RELEASE THREAD_RESTART THREAD_STACK_CURRENT THREAD_STACK_SIZE THREAD_STACK_USAGE THREAD_START "
    "THREAD_STATE_CLEAR THREAD_STATE_SET THREAD_SWITCH_IN THREAD_SWITCH_OUT THREAD_TERMINATE "
    "THREAD_TIMER_INSERT_MONOTONIC THREAD_TIMER_INSERT_REALTIME THREAD_TIMER_INSERT_TICKS THREAD_TIMER_REMOVE "
    "UDP_INPUT UDP_OUTPUT UMA_ALLOC_PTR UMA_ALLOC_ZONE UMA_FREE_PTR UMA_FREE_ZONE UNLINK_ENTRY UNLINK_EXIT "
    "UNMOUNT_ENTRY UNMOUNT_EXIT UPTIME_HIGH UPTIME_LOW WATCHDOG_ADDRESS WATCHDOG_CPU WATCHDOG_INITIALIZE "
    "WATCHDOG_INSERT WATCHDOG_PREINITIALIZE WATCHDOG_REMOVE WATCHDOG_ROUTINE WATCHDOG_STATE WORKSPACE_ALLOC_ENTRY "
    "WORKSPACE_ALLOC_EXIT WORKSPACE_FREE_ENTY WORKSPACE_FREE_EXIT WORKSPACE_SIZE WORKSPACE_USAGE WRITE_ENTRY "
    "WRITE_EXIT WRITEV_ENTRY WRITEV_EXIT ";

// Version 9 has the same timed ones in the same order, with these in between.
constexpr std::pair<std::size_t, std::string_view> version_9_places[] = {{0, "EMPTY"},
                                                                         {1, "VERSION"},
                                                                         {7, "ARCH"},
                                                                         {20, "BSP"},
                                                                         {44, "FREQUENCY"},
                                                                         {105, "MULTILIB"},
                                                                         {110, "PER_CPU_COUNT"},
                                                                         {111, "PER_CPU_HEAD"},
                                                                         {112, "PER_CPU_OVERFLOW"},
                                                                         {113, "PER_CPU_TAIL"},
                                                                         {118, "PROCESSOR"},
                                                                         {119, "PROCESSOR_MAXIMUM"},
                                                                         {277, "THREAD_ID"},
                                                                         {278, "THREAD_NAME"},
                                                                         {309, "TOOLS"},
                                                                         {322, "VERSION_CONTROL_KEY"}};

constexpr std::size_t first_user_id = 512;

void append_words(std::string_view words, std::vector<std::string>& list) {
    for (std::size_t end = 0; (end = words.find(' ')) != std::string_view::npos; words.remove_prefix(end + 1))
        list.emplace_back(words.substr(0, end));
}

Meaning meaning_of(const std::string& name) {
    using enum Meaning;
    static const std::map<std::string_view, Meaning> meanings = {{"EMPTY", nothing},
                                                                 {"VERSION", version},
                                                                 {"FREQUENCY", frequency},
                                                                 {"PROCESSOR", processor},
                                                                 {"PROCESSOR_MAXIMUM", processor_maximum},
                                                                 {"PER_CPU_COUNT", ring_size},
                                                                 {"PER_CPU_TAIL", tail},
                                                                 {"PER_CPU_HEAD", head},
                                                                 {"PER_CPU_OVERFLOW", overflow},
                                                                 {"ARCH", fact},
                                                                 {"BSP", fact},
                                                                 {"MULTILIB", fact},
                                                                 {"TOOLS", fact},
                                                                 {"VERSION_CONTROL_KEY", fact},
                                                                 {"UPTIME_LOW", uptime_low},
                                                                 {"UPTIME_HIGH", uptime_high},
                                                                 {"THREAD_ID", thread_id},
                                                                 {"THREAD_NAME", thread_name},
                                                                 {"THREAD_CREATE", thread_create},
                                                                 {"THREAD_SWITCH_OUT", switch_out},
                                                                 {"THREAD_SWITCH_IN", switch_in},
                                                                 {"THREAD_BEGIN", thread},
                                                                 {"THREAD_DELETE", thread},
                                                                 {"THREAD_EXIT", thread},
                                                                 {"THREAD_EXITTED", thread},
                                                                 {"THREAD_RESTART", thread},
                                                                 {"THREAD_START", thread},
                                                                 {"THREAD_TERMINATE", thread},
                                                                 {"INTERRUPT_ENTRY", interrupt_entry},
                                                                 {"INTERRUPT_EXIT", interrupt_exit},
                                                                 {"CALLER", code},
                                                                 {"LINE", code},
                                                                 {"FUNCTION_ENTRY", code},
                                                                 {"FUNCTION_EXIT", code},
                                                                 {"ISR_DISABLE", code},
                                                                 {"ISR_ENABLE", code},
                                                                 {"THREAD_DISPATCH_DISABLE", code},
                                                                 {"THREAD_DISPATCH_ENABLE", code}};
    const auto known = meanings.find(name);
    return known == meanings.end() ? number : known->second;
}

IdTable make_table(std::uint64_t version) {
    IdTable table{.version = version};
    std::vector<std::string>& names = table.names;
    if (version == 10) append_words(untimed_names, names);
    table.untimed_ids = names.size();
    append_words(timed_names, names);
    if (version == 9) {
        for (const auto& [id, name] : version_9_places) names.emplace(names.begin() + static_cast<int>(id), name);
    }
    for (std::size_t id = names.size(); id < rtems_id_count; ++id)
        names.push_back(id < first_user_id ? fmt::format("SYSTEM_{}", id) : fmt::format("USER_{}", id - first_user_id));
    std::ranges::transform(names, table.meanings.begin(), meaning_of);
    return table;
}

}  // namespace

const IdTable* find_id_table(std::uint64_t version) {
    static const IdTable version_9 = make_table(9), version_10 = make_table(10);
    return version == 9 ? &version_9 : version == 10 ? &version_10 : nullptr;
}

}  // namespace weft::import
