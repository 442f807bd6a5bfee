#pragma once

#include "deploy/io/photons/t3_header.h"

// The photon streams that can be followed while they are written. Each header comes settled.
namespace annflim {

T3Header read_ptu_header(InputFile& file, const HeaderOverrides& given = {});
T3Header read_spc_header(InputFile& file, const HeaderOverrides& given);

/// Of PicoQuant's number for a type of record. Throws, naming the source, on one that is not T3.
T3Layout t3_layout_of(uint32_t record_type, std::string_view name);
[[noreturn]] void refuse_t2(std::string_view name);

}  // namespace annflim
