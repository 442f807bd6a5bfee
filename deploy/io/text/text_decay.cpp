// Decays and IRFs as text: a column of counts for each channel, with or without a column of times.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/numbers.h"
#include "deploy/io/readers.h"
#include "deploy/io/text/text_table.h"
#include "deploy/io/time_units.h"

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

std::optional<double> unit_named_in(std::string_view text) {
  for (const std::string& word : words_of(text)) {
    if (const auto unit = nanoseconds_in(word)) return unit;
  }
  return std::nullopt;
}

/// Horiba writes "Time calibration: 2.7E-02ns/ch"; PicoQuant writes "#ns/channel", and the value below it.
std::optional<double> bin_width_in(const std::vector<std::string>& preamble) {
  for (size_t index = 0; index < preamble.size(); ++index) {
    std::string line = lowercase(preamble[index]);
    const size_t per = line.find("s/ch");
    if (per == std::string::npos || per == 0) continue;
    const auto unit = nanoseconds_in(line.substr(per - 1, 2));
    line = line.starts_with('#') && index + 1 < preamble.size() ? preamble[index + 1] : line.substr(0, per - 1);
    for (char& letter : line)
      letter = letter == ',' ? '.' : letter == ':' || letter == '=' || letter == ';' ? ' ' : letter;
    for (const std::string& cell : split_cells(line, ' ')) {
      if (const auto width = parse_number(cell); width && unit) return *width * *unit;
    }
  }
  return std::nullopt;
}

class TextDecayFile : public DataFile {
 public:
  TextDecayFile(InputFile file, const ReadOptions& options)
      : name_(file.name()), allow_negative_(options.allow_negative) {
    format_ = "text";
    TextTable table = parse_text_table(file.read_all(limit::kTextBytes, "text"), name_);
    CubeInfo info{.bins = table.columns[0].size(), .bin_width_ns = bin_width_in(table.preamble)};
    for (size_t column = 0; column < table.columns.size(); ++column) {
      const std::vector<double>& values = table.columns[column];
      if (is_even_axis(values)) {
        read_axis(table, column, info);
      } else if (table.columns.size() > 1 && column == 0 && looks_like_times(values)) {
        bad_data(
            "{}: the times in its first column do not rise in equal steps; is a row missing, doubled or out of order?",
            name_);
      } else {
        counts_.push_back(values);
      }
    }
    if (counts_.empty()) bad_data("{} has times but no column of counts", name_);
    const auto is_whole = [](double value) { return value >= 0 && value < 4e9 && value == std::floor(value); };
    for (const std::vector<double>& counts : counts_) {
      info.type = std::ranges::all_of(counts, is_whole) ? SampleType::kUint32 : SampleType::kFloat;
      info.check(name_);
      channels_.push_back(info);
    }
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override {
    if (!assumed_unit_.empty()) {
      log.note("{} names no unit for its times: {} assumed (a heading such as \"time (ps)\" settles it)", name_,
               assumed_unit_);
    }
    const CubeInfo& info = channels_[slice.channel];
    auto cube = std::make_unique<MemoryCube>(info);
    add_to_counts(counts_[slice.channel].data(), info.bins, info.type, cube->data<std::byte>(), allow_negative_, name_);
    return cube;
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

    std::optional<double> unit = unit_named_in(table.headings[column]);
    const bool is_index = std::abs(step - 1) < 1e-9 && times[0] == std::floor(times[0]);
    if (!unit && table.headings[column].empty() && !table.preamble.empty() && !(is_index && info.bin_width_ns)) {
      const bool has_other_headings =
          std::ranges::any_of(table.headings, [](const auto& text) { return !text.empty(); });
      if (!has_other_headings) unit = unit_named_in(table.preamble.back());
    }
    if (!unit && is_index) return;
    if (!unit) {
      // Bins of TCSPC lie between 1 ps and 1 ns.
      assumed_unit_ = step < 1e-6 ? "s" : step < 1 ? "ns" : "ps";
      unit = nanoseconds_in(assumed_unit_);
    }
    info.bin_width_ns = step * unit.value_or(1);
    info.start_ns = times[0] * unit.value_or(1);
  }

  std::string name_;
  bool allow_negative_;
  std::string assumed_unit_;
  std::vector<std::vector<double>> counts_;
};

}  // namespace

std::unique_ptr<DataFile> open_text_decay(InputFile file, const ReadOptions& options) {
  return std::make_unique<TextDecayFile>(std::move(file), options);
}

}  // namespace annflim
