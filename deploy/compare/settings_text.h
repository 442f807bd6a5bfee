#pragma once

#include <set>
#include <span>

#include "deploy/compare/fit_records.h"
#include "deploy/options/option_catalogue.h"

namespace annflim {

/// Whether a setting of `fit` can change a number.
bool changes_numbers(const OptionSpec& option);

/// Sentences that state every such setting of these fits, with its value, or with all of them where the files differ.
/// Those that are `stated` already are left out where all files agree.
std::string settings_in_words(std::span<const FitRecord> records, const std::set<std::string>& stated = {});

}  // namespace annflim
