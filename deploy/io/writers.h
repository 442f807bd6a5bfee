#pragma once

#include "deploy/io/cube.h"
#include "deploy/io/output_file.h"

// A writer of counts for each format. None commits its output.
namespace annflim {

class ResultReader;

bool is_hdf5_name(const std::filesystem::path& path);

using CountsWriter = void (*)(Cube&, OutputFile&);
/// By the name's ending. Throws on one that names no format.
CountsWriter counts_writer_for(const std::filesystem::path& path);

void write_npy(Cube& cube, OutputFile& output);
void write_hdf5_counts(Cube& cube, OutputFile& output);
void write_ome_tiff_counts(Cube& cube, OutputFile& output);

/// Float OME-TIFF with a named channel for each map, from a result.
void write_ome_tiff_maps(const ResultReader& reader, OutputFile& output);
/// A phasor fit's mean counts, g and s, as PhasorPy stores them.
void write_phasor_tiff(const ResultReader& reader, OutputFile& output);
/// Float OME-TIFF of the maps that --derive has made.
void write_ome_tiff_derived(const ResultReader& reader, OutputFile& output);

}  // namespace annflim
