#include "deploy/compare/fit_records.h"

#include "deploy/core/json.h"
#include "deploy/core/status.h"
#include "deploy/core/text.h"
#include "deploy/io/hdf5/hdf5_file.h"

namespace annflim {
namespace {

FitRecord read_record(const std::filesystem::path& result) {
  const Attributes attributes = Hdf5File(result).attributes(
      "/", {"settings", "summary", "format_version", "method", "shift_ns", "channel", "plane", "axes"});
  const Json summary = parse_json(attributes.text("summary").value_or(""));
  const Json channels = summary.value("channels", Json{{"", summary}});
  FitRecord record{settings_of_result(attributes)};
  record.has_traces = attributes.text("axes").value_or("").starts_with('T');
  for (const auto& [name, own] : channels.items()) {
    FitRecord::Channel& channel = record.channels[name];
    channel.shift_ns = own.at("shift_ns");
    for (const status::Bit& bit : status::kBits) {
      if ((bit.value & (status::kMasked | status::kTooDim | status::kOnlyBackground)) != 0) continue;
      channel.flagged[std::string(bit.meaning)] =
          own.at("status").value(bit.name, 0.0) / own.at("pooled").value("pixels", 0.0);
    }
  }
  return record;
}

}  // namespace

std::vector<FitRecord> read_fit_records(const Observations& study, Log& log) {
  std::vector<FitRecord> records(study.results.size());
  std::vector<std::string> faults;
  for (size_t file = 0; file < records.size(); ++file) {
    try {
      records[file] = read_record(study.folder / utf8_path(study.results[file]).filename());
    } catch (const std::exception& fault) {
      faults.push_back(message_of(fault));
    }
  }
  if (!faults.empty()) log.diagnose("unreadable_results", faults.size(), faults[0]);
  return records;
}

}  // namespace annflim
