#include <algorithm>

#include "deploy/core/text.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/text/text_table.h"
#include "deploy/io/units.h"

namespace annflim {

Gates read_gate_table(const std::filesystem::path& path) {
  InputFile file(path);
  const TextTable table = read_text_table(file, {[](const std::string& /*heading*/) { return false; }});
  std::vector<bool> is_known(table.headings.size());
  const auto column = [&](std::initializer_list<std::string_view> words, bool is_time) {
    std::vector<double> values;
    for (size_t index = 0; index < table.headings.size(); ++index) {
      std::string heading = lowercase(table.headings[index]);
      std::ranges::replace_if(
          heading, [](char letter) { return std::string_view("()[]/_-").find(letter) != std::string_view::npos; }, ' ');
      const std::vector<std::string_view> parts = split(trim(heading), ' ');
      if (std::ranges::find_first_of(parts, words) == parts.end()) continue;
      if (!values.empty()) bad_data("{} has two columns for the gates' {}", file.name(), *words.begin());
      values = table.columns[index];
      is_known[index] = true;
      for (double& value : values) value *= is_time ? nanoseconds_in(parts.back()).value_or(1) : 1;
    }
    return values;
  };
  const std::vector<double> starts_ns = column({"start", "delay"}, true);
  const std::vector<double> widths_ns = column({"width"}, true);
  const std::vector<double> exposures =
      column({"exposure", "exposures", "exp", "exp.", "integration", "accumulations"}, false);
  if (starts_ns.empty() || widths_ns.empty())
    bad_data("{} is no table of gates: it needs the headings start and width, in ns, and may have exposure",
             file.name());
  constexpr auto kBeside = std::to_array<std::string_view>(
      {"", "#", "n", "no", "no.", "number", "index", "gate", "image", "frame", "end", "stop"});
  for (size_t index = 0; exposures.empty() && index < is_known.size(); ++index) {
    const std::string heading = lowercase(table.headings[index]);
    const auto [least, most] = std::ranges::minmax(table.columns[index]);
    if (!is_known[index] && least < most &&
        std::ranges::count(kBeside, heading.substr(0, heading.find_first_of(" _(["))) == 0)
      bad_data("{} has a column {:?}; call it exposure if it is that, and otherwise remove it", file.name(),
               table.headings[index]);
  }
  Gates gates;
  for (size_t row = 0; row < starts_ns.size(); ++row)
    gates.all.push_back({starts_ns[row], widths_ns[row], exposures.empty() ? 1 : exposures[row]});
  if (!gates.are_possible() || std::ranges::min(widths_ns) <= 0)
    bad_data("{} must list from 2 to {} gates, at different starts, with widths and exposures above 0", file.name(),
             Gates::kMost);
  return gates;
}

}  // namespace annflim
