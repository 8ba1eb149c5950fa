// A name has the same colour in every trace, on the page and in a picture. Dark text can be read on all of them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace weft::viewer {

using Color = std::uint8_t;  // an index into the palette

// Ten hues from yellow to violet, evenly spaced in Oklab, in three tones. Warm colours are kept for MPI calls, so
// that communication stands out from work, and grey for MPI's start and end, which are long and say little.
inline constexpr std::size_t plain_colors = 30, mpi_colors = 9;
inline constexpr std::array<std::string_view, plain_colors + mpi_colors + 4> palette{
    "#ddca86", "#c3d491", "#a6dba7", "#8cdec2", "#7fdddd", "#84d9f3", "#99d1ff", "#b3c8ff", "#cebfff",
    "#e5b8ef", "#c8b055", "#a8bc65", "#81c583", "#59c9a6", "#3dc8c8", "#4ac2e3", "#6fb8f5", "#95adfb",
    "#b6a2f3", "#d299df", "#af973a", "#8fa34c", "#68ab6b", "#3baf8d", "#09aeae", "#27a8c9", "#559fda",
    "#7d94df", "#9d89d8", "#b880c4", "#fa6e56", "#faa61e", "#dc5ea6", "#face96", "#fabede", "#be8626",
    "#fa8ec6", "#b48696", "#dca696", "#b4bbc4", "#d1242f", "#e8a202", "#8b949e"};

// Those of states have no text on them.
inline constexpr Color grey = plain_colors + mpi_colors, waiting_color = grey + 1, ready_color = grey + 2,
                       blocked_color = grey + 3;

// The colours of MPI calls are at least 0.1 apart in Oklab. Calls that stand side by side in most programs have one
// each.
inline constexpr std::pair<std::string_view, Color> usual_calls[] = {
    {"Wait", 0},   {"Waitall", 0},   {"Waitany", 0},  {"Waitsome", 0},  {"Send", 1}, {"Ssend", 1},   {"Allreduce", 2},
    {"Isend", 3},  {"Issend", 3},    {"Irecv", 4},    {"Sendrecv", 5},  {"Recv", 6}, {"Barrier", 7}, {"Bcast", 8},
    {"Reduce", 3}, {"Allgather", 4}, {"Alltoall", 6}, {"Alltoallv", 5}, {"Test", 8}, {"Probe", 7},   {"Iprobe", 7}};

constexpr Color color_of(std::string_view name) {
    if (name.starts_with("MPI_Init") || name == "MPI_Finalize") return grey;
    for (const auto& [call, color] : usual_calls) {
        if (name.starts_with("MPI_") && name.substr(4) == call) return plain_colors + color;
    }
    std::uint32_t hash = 2166136261;  // FNV-1a, since std::hash may differ between builds
    for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619;
    hash >>= 4;  // its lowest bits mix poorly
    return static_cast<Color>(name.starts_with("MPI_") ? plain_colors + hash % mpi_colors : hash % plain_colors);
}

}  // namespace weft::viewer
