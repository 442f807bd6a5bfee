#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "deploy/io/input_file.h"

namespace annflim {

/// The numbers in the header of a PTU or PHU file. Of a tag that stands twice, the last counts.
class PicoQuantTags {
 public:
  PicoQuantTags(InputFile& file, std::string_view magic);

  /// `index` is -1 for a tag that is no array. Integers, floats and booleans alike.
  std::optional<double> find(const std::string& name, int index = -1) const;
  /// Throws, naming the tag, if it is missing or lies outside the bounds.
  double get(const std::string& name, double lowest, double highest, int index = -1) const;
  uint64_t end() const { return end_; }

 private:
  std::string file_name_;
  std::map<std::pair<std::string, int>, double> numbers_;
  uint64_t end_ = 16;
};

}  // namespace annflim
