#pragma once

#include <map>
#include <string>
#include <vector>

#include "deploy/calibrate/channel_choice.h"
#include "deploy/decay/instrument.h"

namespace annflim {

/// All that the files of an experiment share, for one channel. It is made once, can be saved, and is passed on.
struct Calibration {
  std::string name;  ///< Of a named channel.
  ChannelChoice channel;
  Instrument instrument;
  size_t peak_bin = 0;            ///< Where a tail fit would start.
  std::optional<int> components;  ///< Nothing leaves them to the method.
  bool is_shift_given = false;    ///< Then no file's drift is fitted.
  bool is_window_found = false;   ///< From the data. The later files of a folder then take it too.
  bool has_scatter = false;       ///< Its samples are known to scatter light.
  bool takes_new_irf = false;     ///< It comes straight from a model, whose weights can follow another IRF.
  /// Of a dim pixel of its samples. It decides for all files whether pixels are binned.
  std::optional<double> sample_photons;
  std::string model_hash;  ///< Of the model that the instrument comes from.

  std::string made_from;  ///< The data, in words.
  size_t files = 1;
  /// The settings that bear on it, with a fingerprint in place of each file. Files with the same can share it.
  std::string settings;
  std::map<std::string, std::string> origins;  ///< Of the time axis, the window, the IRF and the shift, for people.
  Diagnostics diagnostics;
};

}  // namespace annflim
