// Decays and IRFs as text: a column of counts for each channel, with or without a column of times.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/numbers.h"
#include "deploy/io/readers.h"
#include "deploy/io/text/text_table.h"
#include "deploy/io/units.h"

namespace annflim {
namespace {

/// The runs of letters, lowered. Bytes beyond ASCII count as letters, for the sake of "µs".
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char letter : lowercase(text)) {
    if ((letter >= 'a' && letter <= 'z') || static_cast<unsigned char>(letter) > 127) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

std::optional<double> unit_of_word(const std::string& word, const std::string& file_name) {
  // It was most likely a µ, but that is a guess.
  if (word.starts_with(kReplacement) && nanoseconds_in(std::string_view(word).substr(kReplacement.size())))
    bad_data("{}: its unit of time holds a byte that is not UTF-8; open the file, and save it as UTF-8", file_name);
  return nanoseconds_in(word);
}

std::optional<double> unit_named_in(std::string_view text, const std::string& file_name) {
  for (const std::string& word : words_of(text)) {
    if (const auto unit = unit_of_word(word, file_name)) return unit;
  }
  return std::nullopt;
}

/// Horiba writes "Time calibration: 2.7E-02ns/ch"; PicoQuant writes "#ns/channel", and each curve's value below it.
std::vector<double> bin_widths_in(const std::vector<std::string>& preamble, const std::string& file_name) {
  for (size_t index = 0; index < preamble.size(); ++index) {
    std::string line = lowercase(preamble[index]);
    const size_t per = line.find("s/ch");
    if (per == std::string::npos || per == 0) continue;
    const std::string word = words_of(line.substr(0, per + 1)).back();
    const auto unit = unit_of_word(word, file_name);
    const bool is_list = line.starts_with('#') && index + 1 < preamble.size();
    line = is_list ? preamble[index + 1] : line.substr(0, per + 1 - word.size());
    // Commas between numbers with points separate them.
    const char comma = line.find('.') == std::string::npos ? '.' : ' ';
    for (char& letter : line)
      letter = letter == ',' ? comma : letter == ':' || letter == '=' || letter == ';' ? ' ' : letter;
    std::vector<double> widths_ns;
    for (const std::string& cell : split_cells(line, ' ')) {
      if (const auto width = parse_number(cell); width && unit && (is_list || widths_ns.empty()))
        widths_ns.push_back(*width * *unit);
    }
    if (!widths_ns.empty()) return widths_ns;
  }
  return {};
}

/// Fitting programs export their curves and residuals beside the counts.
bool heads_fit_or_residuals(const std::string& heading) {
  return std::ranges::any_of(words_of(heading), [](const std::string& word) {
    return word.starts_with("resid") || word.ends_with("res") || word.ends_with("fit") || word == "fitted" ||
           word == "model";
  });
}

bool are_residuals(const std::vector<double>& values) {
  return 4 * std::ranges::count_if(values, [](double value) { return value < 0; }) > std::ssize(values);
}

class TextDecayFile : public DataFile {
 public:
  TextDecayFile(InputFile file, const ReadOptions& options)
      : name_(file.name()), allow_negative_(options.allow_negative), given_width_ns_(options.overrides.bin_width_ns) {
    format_ = "text";
    const TextTable table = read_text_table(file, {heads_fit_or_residuals});
    if (table.had_row_count) remarks_.note("{}: its first number counts the other lines, and is no bin", name_);
    if (table.columns.size() > limit::kChannels)
      bad_data("{} has more columns than the limit of {}", name_, limit::kChannels);
    const std::vector<double> widths_ns = bin_widths_in(table.preamble, name_);
    const CubeInfo of_header{.bins = table.columns[0].size(),
                             .bin_width_ns = widths_ns.empty() ? std::nullopt : std::optional(widths_ns[0])};
    CubeInfo info = of_header;
    for (size_t column = 0; column < table.columns.size(); ++column) {
      const std::vector<double>& values = table.columns[column];
      if (is_even_axis(values)) {
        // A curve has the times before it. A column that only numbers the rows leaves those as they are.
        read_axis(table, column, info);
        for (CubeInfo& earlier : channels_) {
          if (!earlier.bin_width_ns) earlier = info;
        }
      } else if (table.columns.size() > 1 && column == 0 && looks_like_times(values)) {
        bad_data(
            "{}: the times in its first column do not rise in equal steps; is a row missing, doubled or out of order?",
            name_);
      } else {
        if (heads_fit_or_residuals(table.headings[column]) || (!allow_negative_ && are_residuals(values)))
          derived_.push_back(counts_.size());
        counts_.push_back(values);
        channels_.push_back(info);
      }
    }
    if (counts_.empty()) bad_data("{} has times but no column of counts", name_);
    if (derived_.size() == counts_.size()) derived_.clear();
    if (!derived_.empty())
      remarks_.note("{}: taken for fitted curves or residuals, with no photons: channel {}", name_,
                    fmt::join(derived_, ", "));
    const auto is_whole = [](double value) { return value >= 0 && value < 4e9 && value == std::floor(value); };
    const bool have_own_widths = std::ranges::adjacent_find(widths_ns, std::not_equal_to()) != widths_ns.end();
    if (have_own_widths && widths_ns.size() != counts_.size())
      bad_data("{} names {} bin widths for its {} curves", name_, widths_ns.size(), counts_.size());
    for (size_t channel = 0; channel < counts_.size(); ++channel) {
      CubeInfo& own = channels_[channel];
      if (have_own_widths) own.bin_width_ns = widths_ns[channel];
      own.type = std::ranges::all_of(counts_[channel], is_whole) ? SampleType::kUint32 : SampleType::kFloat;
      own.check(name_);
    }
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    const CubeInfo& info = channels_[slice.channel];
    auto cube = std::make_unique<MemoryCube>(info);
    add_to_counts(counts_[slice.channel].data(), info.bins, info.type, cube->data<std::byte>(), allow_negative_, name_);
    return cube;
  }

  std::vector<double> photons_by_channel() override {
    std::vector<double> photons;
    photons.reserve(counts_.size());
    for (const std::vector<double>& counts : counts_)
      photons.push_back(std::max(std::reduce(counts.begin(), counts.end()), 0.0));
    for (const size_t channel : derived_) photons[channel] = 0;
    return photons;
  }

 private:
  /// Counts repeat or fall back; times, even with a fault among them, nearly always go the same way.
  static bool looks_like_times(std::vector<double> values) {
    std::ranges::sort(values);
    const double step = (values.back() - values.front()) / static_cast<double>(values.size() - 1);
    size_t even = 0;
    for (size_t index = 1; index < values.size(); ++index)
      even += std::abs(values[index] - values[index - 1] - step) < 0.4 * step ? 1 : 0;
    return even * 10 >= values.size() * 8;
  }

  void read_axis(const TextTable& table, size_t column, CubeInfo& info) {
    const std::vector<double>& times = table.columns[column];
    // A straight line through all of them, since each is rounded.
    const auto count = static_cast<double>(times.size());
    double step = 0;
    for (size_t index = 0; index < times.size(); ++index)
      step += (static_cast<double>(index) - (count - 1) / 2) * times[index];
    step *= 12 / (count * (count * count - 1));

    std::optional<double> unit = unit_named_in(table.headings[column], name_);
    const bool is_index = std::abs(step - 1) < 1e-9 && times[0] == std::floor(times[0]);
    if (!unit && !table.preamble.empty() && !(is_index && info.bin_width_ns) &&
        std::ranges::none_of(table.headings, [&](const auto& text) { return unit_named_in(text, name_).has_value(); }))
      unit = unit_named_in(table.preamble.back(), name_);
    if (!unit && is_index) return;
    const double unit_ns = unit ? *unit : given_width_ns_ ? *given_width_ns_ / step : assume_unit(step, count);
    info.bin_width_ns = step * unit_ns;
    info.start_ns = times[0] * unit_ns;
  }

  /// Bins of TCSPC lie between 1 ps and 1 ns, but phosphorescence has longer ones. A wrong unit in an IRF shows
  /// against the data.
  double assume_unit(double step, double bins) {
    const std::string_view unit = step < 1e-6 ? "s" : step < 1 ? "ns" : "ps";
    const double unit_ns = nanoseconds_in(unit).value_or(1);
    const std::string text = fmt::format("{} names no unit for its steps of {:.4g}: {} assumed", name_, step, unit);
    if (allow_negative_ || (step < 1 && step * unit_ns * bins >= 2)) {
      remarks_.note("{} (a heading such as \"time (ps)\" settles it)", text);
    } else {
      remarks_.diagnose("no_time_unit", text);
    }
    return unit_ns;
  }

  std::string name_;
  bool allow_negative_;
  std::optional<double> given_width_ns_;
  std::vector<std::vector<double>> counts_;
  std::vector<size_t> derived_;
};

}  // namespace

std::unique_ptr<DataFile> open_text_decay(InputFile file, const ReadOptions& options) {
  return std::make_unique<TextDecayFile>(std::move(file), options);
}

}  // namespace annflim
