#pragma once

#include "deploy/io/photons/t3_header.h"

namespace annflim {

/// Makes the scan and the bins from what the user says, else from what the header claims, else from the records.
T3Header resolved(T3Header header, InputFile& file, const HeaderOverrides& given);

}  // namespace annflim
