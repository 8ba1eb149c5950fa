// A name has the same colour in every trace, on the page and in a picture. Dark text can be read on all of them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weft::viewer {

using Color = std::uint8_t;  // an index into the palette

// Ten hues from yellow to violet, evenly spaced in Oklab, in three tones. Reds and oranges are kept for MPI calls, so
// that communication stands out from work, and grey for MPI's start and end, which are long and say little.
inline constexpr std::size_t plain_colors = 30, mpi_colors = 7;
inline constexpr std::array<std::string_view, plain_colors + mpi_colors + 1> palette{
    "#ddca86", "#c3d491", "#a6dba7", "#8cdec2", "#7fdddd", "#84d9f3", "#99d1ff", "#b3c8ff", "#cebfff", "#e5b8ef",
    "#c8b055", "#a8bc65", "#81c583", "#59c9a6", "#3dc8c8", "#4ac2e3", "#6fb8f5", "#95adfb", "#b6a2f3", "#d299df",
    "#af973a", "#8fa34c", "#68ab6b", "#3baf8d", "#09aeae", "#27a8c9", "#559fda", "#7d94df", "#9d89d8", "#b880c4",
    "#ef6661", "#f99549", "#ee7746", "#f8a49d", "#ee79a1", "#f3b773", "#f2a3c1", "#b4bbc4"};

constexpr Color color_of(std::string_view name) {
    if (name.starts_with("MPI_Init") || name == "MPI_Finalize") return palette.size() - 1;
    std::uint32_t hash = 2166136261;  // FNV-1a, since std::hash may differ between builds
    for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619;
    hash >>= 4;  // its lowest bits mix poorly
    return static_cast<Color>(name.starts_with("MPI_") ? plain_colors + hash % mpi_colors : hash % plain_colors);
}

}  // namespace weft::viewer
