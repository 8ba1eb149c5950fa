// Writes what MPI calls do as OTF2's records.
#pragma once

#include "output/otf2/definitions.hpp"

namespace weft::otf2 {

OTF2_RegionRole role_of(const analysis::SpanName& name);

class Calls {
public:
    Calls(const Survey& survey, Definitions& definitions, Archive& archive)
        : survey_(survey), definitions_(definitions), archive_(archive) {}

    // `call` is the name of the innermost span of its thread.
    void take(const analysis::Transfer& transfer, std::string_view call);
    // Due before each Leave record: some things are written only when their call ends.
    void leave(OTF2_LocationRef location, Int128 ns);

private:
    using Transfer = analysis::Transfer;
    using Request = std::pair<analysis::Rank, std::uint64_t>;
    using Ending = std::function<void(OTF2_LocationRef, Int128)>;

    void pass_message(const Transfer& transfer, OTF2_LocationRef location);
    void drop_request(const Transfer& transfer, OTF2_LocationRef location);
    void write_envelope(Extra extra, const Transfer& transfer, OTF2_LocationRef location, Int128 ns);
    void start_collective(const Transfer& transfer, OTF2_LocationRef location, std::string_view call);
    void synchronize(const Transfer& transfer, OTF2_LocationRef location);
    void access(const Transfer& transfer, OTF2_LocationRef location);
    void start_io(const Transfer& transfer, OTF2_LocationRef location, std::string_view call);
    void end_with(const Transfer& transfer, OTF2_LocationRef location, Ending ending);

    const Survey& survey_;
    Definitions& definitions_;
    Archive& archive_;
    // Those whose start is written.
    std::set<Request> sends_;
    std::map<Request, Transfer> receives_;
    std::multimap<Request, Ending> by_request_;
    std::multimap<OTF2_LocationRef, Ending> by_location_;
    std::map<OTF2_LocationRef, std::vector<std::uint64_t>> epoch_peers_;  // of the call
    std::uint64_t operation_count_ = 0;
};

}  // namespace weft::otf2
