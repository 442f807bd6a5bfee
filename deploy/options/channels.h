#pragma once

#include "deploy/options/options.h"

namespace annflim {

/// One channel of a run, with all settings that hold for it.
struct ChannelOptions {
  std::string name;  ///< Empty for the only channel of a run that names none.
  Options options;
  std::optional<std::filesystem::path> file;  ///< Its own, in place of the run's.
};

/// Those that --channel or --detector names, and else those that have settings of their own. Throws on a bad name.
std::vector<ChannelOptions> channels_of(const Options& options);

/// For a command that takes one channel. Throws if there are several.
ChannelOptions only_channel_of(const Options& options);

/// "NADH.Bin_Width" is "NADH.bin-width".
std::string setting_name(std::string_view typed);

}  // namespace annflim
