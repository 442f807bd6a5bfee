#include "deploy/io/becker_hickl/spc_setup.h"

#include "deploy/core/text.h"
#include "deploy/io/readers.h"

namespace annflim {

std::filesystem::path setup_of_spc(const std::filesystem::path& path) {
  std::filesystem::path own = with_ending(path, ".set");
  // The files of several modules, scan_m1.spc and scan_m2.spc, can share scan.set.
  const std::string stem = to_utf8(path.stem());
  std::error_code absent;
  if (std::filesystem::exists(own, absent) || stem.size() < 4 || stem.substr(stem.size() - 3, 2) != "_m") return own;
  return with_ending(path.parent_path() / utf8_path(stem.substr(0, stem.size() - 3) + ".spc"), ".set");
}

SpcSetup::SpcSetup(const std::filesystem::path& spc_path) {
  const std::filesystem::path path = setup_of_spc(spc_path);
  if (std::error_code absent; std::filesystem::exists(path, absent)) text_ = InputFile(path).head(1 << 20);
}

// A line is "#SP [SP_TAC_G,I,4]".
std::optional<double> SpcSetup::find(const std::string& key) const {
  const size_t at = text_.find("[" + key + ",");
  const size_t end = text_.find(']', at);
  if (end == std::string::npos) return std::nullopt;
  return parse_number(split(std::string_view(text_).substr(at, end - at), ',').back());
}

SpcSetup::Scanner SpcSetup::scanner() const {
  constexpr size_t kMostBorder = 4096;
  const size_t mark = text_.find("BIN_PARA_BEGIN:");
  if (mark == std::string::npos) return {};
  // Its header points to an extension, and that to the system's further parameters.
  const std::string_view binary = std::string_view(text_).substr(std::min(mark + 20, text_.size()));
  const size_t extension = Field<uint32_t>{80}.in(binary);
  const size_t system = extension > 0 ? Field<uint32_t>{extension + 16}.in(binary) : 0;
  if (system == 0) return {};
  const Scanner found{Field<int16_t>{system + 40}.in(binary) == 1, Field<int16_t>{system + 42}.in(binary) == 1,
                      Field<uint32_t>{system + 44}.in(binary), Field<uint32_t>{system + 48}.in(binary)};
  return std::max(found.upper_border, found.left_border) <= kMostBorder ? found : Scanner();
}

std::optional<double> SpcSetup::bin_width_ns(size_t bins) const {
  const double range_s = find("SP_TAC_R").value_or(0);
  const double gain = find("SP_TAC_G").value_or(0);
  if (range_s <= 0 || gain <= 0) return std::nullopt;
  return 1e9 * range_s / (gain * static_cast<double>(bins));
}

}  // namespace annflim
