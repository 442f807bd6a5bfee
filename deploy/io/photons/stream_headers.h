#pragma once

#include <memory>

#include "deploy/io/data_file.h"
#include "deploy/io/photons/t3_header.h"

// From the header of a photon stream to its open file.

namespace annflim {

T3Header read_ptu_header(InputFile& file, const HeaderOverrides& given = {});
T3Header read_spc_header(InputFile& file, const HeaderOverrides& given);

/// Of PicoQuant's number for a type of record. Throws, naming the source, on one that is not T3.
T3Layout t3_layout_of(uint32_t record_type, std::string_view name);
[[noreturn]] void refuse_t2(std::string_view name);

/// From the shortest gaps between one detector's photons. Nothing unless they come at random, show a dead time, and are
/// dense enough for pile-up to matter.
std::optional<double> find_dead_time_ns(const T3Header& header, InputFile& file, size_t detector);

/// Makes the scan and the bins from what the user says, else from what the header claims, else from the records.
T3Header resolved(T3Header header, InputFile& file, const HeaderOverrides& given);

/// Streams through the records: once to find frames and detectors, and once for each cube.
std::unique_ptr<DataFile> open_t3_records(InputFile file, T3Header header, const ReadOptions& options);

}  // namespace annflim
