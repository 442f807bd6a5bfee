#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"

namespace annflim {

/// An instrument and the samples that it is to measure: what a training set is drawn from, and a model is made for.
struct Experiment {
  Instrument instrument;
  Ranges ranges;
  Interval photons;
};

nlohmann::ordered_json instrument_json(const Instrument& instrument);
/// Throws, naming the file, on an impossible one; a missing key is the JSON library's fault to throw.
Instrument instrument_from_json(const nlohmann::ordered_json& json, std::string_view file_name);

/// The form in which models and training sets store it.
std::string to_json(const Experiment& experiment);
/// Throws, naming the file, on a description that is incomplete or impossible.
Experiment experiment_from_json(std::string_view text, std::string_view file_name);

}  // namespace annflim
