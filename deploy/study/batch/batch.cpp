#include "deploy/study/batch/batch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/options/options.h"
#include "deploy/study/batch/batch_regions.h"
#include "deploy/study/batch/file_job.h"
#include "deploy/study/batch/redraw.h"
#include "deploy/study/file_fit.h"
#include "deploy/study/output/side_files.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;
using State = EarlierResult::State;

std::vector<BatchItem> with_results(std::vector<BatchItem> items, std::span<const fs::path> given,
                                    const fs::path& folder) {
  std::vector<fs::path> files(items.size());
  std::ranges::transform(items, files.begin(), [](const BatchItem& item) { return item.job.input; });
  // A result that has another name than its file, as those of a watch's subfolders do, keeps it.
  for (const TableEntry& entry : read_table_entries(folder / "summary.csv")) {
    const fs::path file = utf8_path(entry.file);
    if (file.stem() == utf8_path(entry.result).stem()) continue;
    for (size_t index = 0; index < items.size(); ++index) {
      if (std::error_code unknown;
          files[index].filename() == file.filename() && fs::equivalent(files[index], file, unknown))
        items[index].job.result = utf8_path(entry.result);
    }
  }
  for (size_t index = 0; index < items.size(); ++index) {
    if (!items[index].job.result.empty()) files[index] = items[index].job.result;
  }
  const std::vector<fs::path> results = result_paths(files, folder);
  Inputs inputs(given, items[0].job.flags);
  for (const BatchItem& item : items) inputs.add({&item.job.input, 1}, item.job.row);
  inputs.guard(folder / "summary.csv");

  std::map<std::string, fs::path> taken;
  bool has_regions = false;
  for (size_t index = 0; index < items.size(); ++index) {
    FileJob& job = items[index].job;
    job.result = inputs.guard(results[index]);
    const std::vector<ChannelRequest> channels = read_channel_requests(job.channels());
    for (const fs::path& path : SideFiles::paths(job.result, channels)) {
      const auto [other, is_new] = taken.emplace(lowercase(to_utf8(inputs.guard(path))), job.input);
      if (!is_new)
        bad_call("{} and {} would both give {}; fit them into two folders", to_utf8(other->second), to_utf8(job.input),
                 to_utf8(path));
    }
    has_regions |= channels[0].request.has_region_table();
  }
  if (const fs::path table = folder / kBatchRegions; has_regions && fs::exists(table)) {
    const OutputFile is_free(inputs.guard(table), items[0].job.flags.is_on("force") || is_table_of_regions(table));
  }
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) bad_data("cannot make the folder {}: {}", to_utf8(folder), error.message());
  return items;
}

/// The file that an earlier result is of, if that is still what was fitted.
std::optional<std::string> input_of_valid_result(const fs::path& result) {
  try {
    const Attributes attributes = ResultReader(result).root_attributes();
    return first_changed(sources_from_json(attributes.text("sources").value_or("{}"))) ? std::nullopt
                                                                                       : attributes.text("input");
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

JobOutcome run_job(const FileJob& job, Resources& resources, Log& log, const Progress& progress) {
  const EarlierResult earlier = find_earlier_result(job);
  if (earlier.state == State::kDone) {
    redraw_pictures(job);
    return {earlier.summary_json};
  }
  if (earlier.state == State::kForeign) bad_call("{}", earlier.reason);
  if (earlier.state == State::kStale) log.note("{}, so it is fitted again", earlier.reason);
  const FileSummary summary = fit_file(
      job, earlier.state == State::kStale || job.owns_side_files || job.flags.is_on("force"), resources, log, progress);
  return {to_json(summary), summary};
}

std::vector<BatchMember> members_of(const BatchItem& item) {
  std::vector<BatchMember> members;
  for (const ChannelOptions& channel : item.job.channels())
    members.push_back({channel.file.value_or(item.job.input), channel, item.is_from_folder});
  return members;
}

Batch::Batch(std::vector<BatchItem> items, std::span<const fs::path> inputs, const fs::path& folder)
    : folder_(folder),
      items_(with_results(std::move(items), inputs, folder)),
      table_(folder, items_[0].job.flags.is_on("force")),
      errors_(items_.size()) {
  for (BatchItem& item : items_) item.job.owns_side_files = table_.had_result(to_utf8(item.job.result.filename()));
  remove_old_drafts(folder_);
}

std::string Batch::name_of_listing(const BatchItem& item) const {
  if (item.listing.empty()) return "";
  const std::u8string name = fs::proximate(item.listing, folder_).lexically_normal().generic_u8string();
  return {name.begin(), name.ends_with('/') ? name.end() - 1 : name.end()};
}

std::vector<Calibration> Batch::calibrations_in_folder(const std::vector<size_t>& to_fit, Log& log) const {
  std::set<fs::path> results;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (entry.path().extension() == ".h5") results.insert(entry.path().filename());
  }
  for (const size_t index : to_fit) results.erase(job(index).result.filename());
  std::set<fs::path> of_this_run;
  for (const BatchItem& item : items_) of_this_run.insert(item.job.result.filename());

  std::set<std::string> seen;
  std::vector<Calibration> calibrations;
  std::optional<fs::path> of_other_settings;
  bool has_same_settings = false;
  for (const fs::path& name : results) {
    try {
      const Attributes attributes = ResultReader(folder_ / name).root_attributes();
      const bool is_same = settings_of_result(attributes).without_pictures().to_json() ==
                           job(to_fit[0]).options().without_pictures().to_json();
      has_same_settings |= is_same;
      if (!is_same && !of_this_run.contains(name) && job(to_fit[0]).row.all().empty()) of_other_settings = name;
      const auto text = attributes.text("calibration");
      if (text && seen.insert(*text).second)
        std::ranges::copy(calibrations_from_json(*text, to_utf8(name)), std::back_inserter(calibrations));
    } catch (const Error&) {
      continue;  // Data, or something else that is no result.
    }
  }
  if (of_other_settings && !has_same_settings) log.diagnose("other_settings", to_utf8(folder_ / *of_other_settings));
  return calibrations;
}

std::vector<FileJob*> Batch::sharing_jobs() {
  std::vector<FileJob*> jobs;
  for (size_t index = 0; index < items_.size(); ++index) {
    if (errors_[index].empty() && shares_across_files(job(index))) jobs.push_back(&items_[index].job);
  }
  return jobs.size() > 1 ? jobs : std::vector<FileJob*>();
}

void Batch::calibrate(Resources& resources, Log& log, const Surveyor& surveyor) {
  const std::vector<FileJob*> sharing = sharing_jobs();
  const std::string key = key_of_batch(sharing);
  for (FileJob* own : sharing) own->batch_key = key;
  std::vector<size_t> to_fit;
  for (size_t index = 0; index < items_.size(); ++index) {
    const EarlierResult earlier = find_earlier_result(job(index));
    if (earlier.state == State::kForeign) errors_[index] = earlier.reason;
    if (earlier.state == State::kNone || earlier.state == State::kStale) to_fit.push_back(index);
  }
  if (to_fit.empty()) return;
  // Only while a result is the same can a region's deleted row be told from a new region.
  const auto is_replaced = [&](size_t index) { return fs::exists(job(index).result); };
  if (is_table_of_regions(folder_ / kBatchRegions) && std::ranges::any_of(to_fit, is_replaced))
    table_.mark_deleted_rows(log);
  const BatchCalibrationOptions options{calibrations_in_folder(to_fit, log), false, surveyor};
  // One file is its own batch, and is then read only once.
  if (items_.size() == 1 && options.earlier.empty() && !items_[0].is_from_folder) {
    items_[0].job.sources = job(0).read_sources(true);
    return;
  }
  // Shared lifetimes come from the files that are done, too.
  for (size_t index = 0; index < items_.size(); ++index) {
    if (!job(index).batch_key.empty() && errors_[index].empty() && std::ranges::count(to_fit, index) == 0)
      to_fit.push_back(index);
  }

  std::vector<BatchMember> members;
  std::vector<size_t> owners;
  for (const size_t index : to_fit) {
    items_[index].job.sources = job(index).read_sources(true);
    std::ranges::move(members_of(items_[index]), std::back_inserter(members));
    owners.resize(members.size(), index);
  }
  calibrate_together(members, options, resources, log);
  for (size_t index = 0; index < members.size(); ++index) {
    const BatchMember& member = members[index];
    FileJob& own = items_[owners[index]].job;
    if (member.calibration) own.calibrations[member.channel.name] = member.calibration;
    if (member.error) errors_[owners[index]] = member.error->what();
    std::ranges::copy(member.warnings, std::back_inserter(own.warnings));
  }
  std::set<size_t, std::greater<>> irfs;
  for (size_t index = 0; index < members.size(); ++index) {
    if (members[index].is_irf) irfs.insert(owners[index]);
  }
  if (irfs.size() == items_.size())
    bad_data("{} holds an IRF, and so do all other files of its folder; name a file to fit it", to_utf8(job(0).input));
  for (const size_t index : irfs) {
    log.diagnose("irf_in_folder", to_utf8(job(index).input));
    items_.erase(items_.begin() + static_cast<ptrdiff_t>(index));
    errors_.erase(errors_.begin() + static_cast<ptrdiff_t>(index));
  }
  find_shared_lifetimes(sharing_jobs(), resources, log);
}

std::vector<TableEntry> Batch::entries(std::span<const std::string> errors) const {
  std::vector<TableEntry> rows;
  rows.reserve(items_.size());
  for (size_t index = 0; index < items_.size(); ++index)
    rows.push_back({to_utf8(job(index).input), to_utf8(job(index).result.filename()), items_[index].cells,
                    errors[index], name_of_listing(items_[index])});
  return rows;
}

std::vector<fs::path> Batch::finish(std::span<const std::string> errors, Log& log) const {
  std::vector<TableEntry> rows = entries(errors);
  std::set<std::string> listings;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (!rows[index].listed_in.empty()) listings.insert(rows[index].listed_in);
    if (errors[index].empty()) continue;
    if (const auto input = input_of_valid_result(job(index).result)) rows[index] = {*input, rows[index].result};
  }
  std::vector<fs::path> tables{table_.path()};
  if (table_.update(rows, listings, log)) tables.push_back(folder_ / kBatchRegions);
  ThreadPool threads(job(0).flags.count("threads", 1, 128).value_or(0));
  if (const auto ranges = share_colour_ranges(folder_, threads); !ranges.empty())
    log.note("the folder's pictures share the colour range {} (--pictures)", fmt::join(ranges, ", "));
  return tables;
}

}  // namespace annflim
