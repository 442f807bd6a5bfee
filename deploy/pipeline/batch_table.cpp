#include "deploy/pipeline/batch_table.h"

#include <fmt/ranges.h>

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/pipeline/output_names.h"
#include "deploy/pipeline/result_record.h"

namespace annflim {

std::optional<std::string> summary_if_done(const BatchItem& item, const std::filesystem::path& result) {
  namespace fs = std::filesystem;
  if (item.options.is_on("force") || !fs::exists(result)) return std::nullopt;
  std::vector<fs::path> sources{item.input};
  for (const char* flag : {"model", "irf", "reference", "mask", "regions", "donor"})
    std::ranges::copy(item.options.paths(flag), std::back_inserter(sources));
  for (const fs::path& source : sources) {
    if (fs::exists(source) && fs::last_write_time(source) > fs::last_write_time(result))
      bad_call("{} is older than {}; add --force to replace it", to_utf8(result), to_utf8(source));
  }
  const Attributes attributes = ResultReader(result).attributes();
  if (attributes.text("input") != to_utf8(item.input) || attributes.text("settings") != settings_json(item.options)) {
    bad_call("{} exists, from another input or other settings; add --force to replace it", to_utf8(result));
  }
  return attributes.text("summary");
}

std::unique_ptr<OutputFile> open_batch_table(const std::filesystem::path& folder,
                                             std::span<const std::filesystem::path> inputs, bool replace) {
  const std::filesystem::path path = folder / "summary.csv";
  require_not_input(path, inputs);
  const bool is_ours =
      std::filesystem::exists(path) && InputFile(path).head(30).starts_with(R"("file","condition","shift_ns")");
  return std::make_unique<OutputFile>(path, is_ours || replace);
}

std::string batch_table(std::span<const BatchItem> items, std::span<const BatchOutcome> outcomes) {
  std::vector<Json> summaries;
  summaries.reserve(outcomes.size());
  for (const BatchOutcome& outcome : outcomes)
    summaries.push_back(outcome.summary_json.empty() ? Json::object() : Json::parse(outcome.summary_json));
  std::vector<std::pair<std::string, std::string>> columns{{"shift_ns", "/shift_ns"},
                                                           {"drift_ns", "/drift_ns"},
                                                           {"fitted_pixels", "/pooled/pixels"},
                                                           {"photons", "/pooled/photons"},
                                                           {"reduced_deviance", "/pooled/reduced_deviance"}};
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const std::string name(name_of(static_cast<Quantity>(index)));
    if (std::ranges::none_of(
            summaries, [&](const Json& summary) { return summary.contains(Json::json_pointer("/pixels/" + name)); }))
      continue;
    columns.insert(columns.end(), {{"pooled_" + name, "/pooled/" + name},
                                   {"pooled_" + name + "_sigma", "/pooled/" + name + "_sigma"},
                                   {"mean_" + name, "/pixels/" + name + "/mean"},
                                   {"sd_" + name, "/pixels/" + name + "/sd"}});
  }

  CsvWriter table;
  table.text("file").text("condition");
  for (const auto& column : columns) table.text(column.first);
  table.text("warnings").text("error").end_row();
  for (size_t row = 0; row < items.size(); ++row) {
    table.text(to_utf8(items[row].input)).text(items[row].condition);
    for (const auto& column : columns) {
      const Json value = summaries[row].value(Json::json_pointer(column.second), Json());
      table.number(value.is_number() ? value.get<double>() : kNoValue);
    }
    table.text(fmt::to_string(fmt::join(summaries[row].value("warnings", std::vector<std::string>()), " | ")))
        .text(outcomes[row].error)
        .end_row();
  }
  return table.csv();
}

}  // namespace annflim
