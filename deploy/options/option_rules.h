#pragma once

#include <string>

#include "deploy/options/options.h"

// What follows from the rules in the options' entries.
namespace annflim {

/// The one that the settings name or imply, and else the usual one.
std::string method_name(const Options& options);

/// Throws, naming both, on two settings that do not go together, or on one that needs another.
void require_compatible(const Options& options);
/// Whether the setting could be given over these, whatever its value.
bool may_be_given(std::string_view name, const Options& options);
/// As sentences, for the manual.
std::string rules_in_words(const OptionSpec& option);
/// Erases those whose needs are not met.
Options without_orphans(Options options);

/// The general settings, and over them more specific ones, which also displace those that they do not go with.
Options overridden(const Options& general, const Options& specific);

}  // namespace annflim
