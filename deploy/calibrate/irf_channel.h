#pragma once

#include <span>

#include "deploy/calibrate/recording.h"

// Which channel of a file is the IRF.
namespace annflim {

/// `decay` is the data's, or empty.
size_t choose_irf_channel(DataFile& file, const std::string& name, const InstrumentSettings& settings,
                          const Recording& data, std::span<const double> decay, Log& log);

/// Where `--irf` names the data's own file, the channel that is therefore no decay.
std::optional<size_t> channel_of_own_irf(DataFile& file, const std::string& name, const InstrumentSettings& settings);

}  // namespace annflim
