find_package(tsl-robin-map REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

weft_layer(analysis
  SOURCES
    causes/blame.cpp causes/delays.cpp causes/diagnosis.cpp causes/excess.cpp
    causes/idle_threads.cpp causes/large_array.cpp causes/place_names.cpp causes/rank_times.cpp causes/replay.cpp
    causes/sites.cpp causes/slow_function.cpp causes/strands.cpp causes/waits.cpp
    causes/cores/crowded_hosts.cpp causes/cores/lateness.cpp causes/cores/stall_sweep.cpp
    causes/pools/hand_out.cpp causes/pools/phases.cpp causes/pools/sharing.cpp
    causes/pools/slow_workers_blame.cpp causes/pools/workers.cpp
    code/address_spaces.cpp code/call_paths.cpp code/debug_info.cpp code/keep_symbols.cpp code/loaded_objects.cpp
    code/object_names.cpp code/program_events.cpp
    open_traces.cpp
    clocks/clock_fit.cpp clocks/clock_sync.cpp
    kernel/file_tables.cpp kernel/wakeup_chain.cpp
    model/counters.cpp model/definitions.cpp model/flows.cpp
    model/scheduler.cpp model/span_faults.cpp model/span_matcher.cpp model/span_queue.cpp model/span_stacks.cpp
    model/threads.cpp model/timeline.cpp
    mpi/call_log.cpp mpi/channels.cpp mpi/collectives.cpp mpi/epochs.cpp mpi/matcher.cpp mpi/message_links.cpp
    mpi/posts.cpp
    results/balance.cpp results/comparison.cpp results/durations.cpp results/job_totals.cpp results/openmp_totals.cpp
    results/program_totals.cpp results/runs.cpp results/span_totals.cpp results/thread_totals.cpp results/totals.cpp
    results/counter_totals.cpp results/latencies.cpp
    rules/classes.cpp rules/guess.cpp rules/pair.cpp rules/plans.cpp rules/rule_book.cpp rules/rule_file.cpp rules/step.cpp
  USES weft_reader weft_symbols tsl::robin_map)
# Two compilers can then share it. What runs for each event stays together, to be inlined.
get_target_property(sources weft_analysis SOURCES)
foreach(source IN LISTS sources)
  set(group events)
  if(source MATCHES "^causes/")
    set(group causes)
  elseif(source MATCHES "^(clocks|rules)/|open_traces|comparison|debug_info|object_names|wakeup_chain" AND NOT source MATCHES step)
    set(group preparation)
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(weft_analysis PROPERTIES UNITY_BUILD_MODE GROUP)
# Its headers alone, so that nothing more is needed to run.
target_include_directories(weft_analysis SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
weft_embed(weft_analysis analysis/rules/built_in.hpp weft::analysis::rule_files rules/tracers *.toml)
# It is slow to compile, seldom changes, and runs once.
set_source_files_properties(rules/rule_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)
