#pragma once

#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/options/options.h"

namespace annflim {

/// The settings that made a result with these attributes, as this release names them.
Options settings_of_result(const Attributes& attributes);

}  // namespace annflim
