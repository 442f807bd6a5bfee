#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace annflim {

/// The settings in the SET file beside an SPC file. Without one, there are none.
class SpcSetup {
 public:
  explicit SpcSetup(const std::filesystem::path& spc_path);

  /// Of a key such as SP_IMG_X.
  std::optional<double> find(const std::string& key) const;
  /// If the converter's range is cut into so many.
  std::optional<double> bin_width_ns(size_t bins) const;

  struct Scanner {
    bool clocks_line_ends = false;  ///< The line clock ticks at both ends of a line.
    bool is_bidirectional = false;
    size_t upper_border = 0, left_border = 0;
  };
  /// From the binary part, where there is one.
  Scanner scanner() const;

 private:
  std::string text_;
};

}  // namespace annflim
