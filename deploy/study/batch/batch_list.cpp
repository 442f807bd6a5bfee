#include "deploy/study/batch/batch.h"

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/methods/registry.h"
#include "deploy/io/text/sheet.h"
#include "deploy/options/output_names.h"

namespace annflim {
namespace {

void check_settings(const FileJob& job) {
  for (const ChannelOptions& channel : job.channels()) {
    try {
      method_of(read_request(channel.options));
    } catch (const Error& fault) {
      throw Error(fault.kind(),
                  channel.name.empty() ? fault.what() : fmt::format("channel {}: {}", channel.name, fault.what()));
    }
  }
  read_channel_requests(job.channels());
}

void add_sheet(const std::filesystem::path& path, const Options& flags, std::vector<BatchItem>& items, Log& log) {
  for (const SheetRow& row : read_sample_sheet(path, flags, log)) {
    items.push_back({{.input = row.file, .flags = flags, .row = row.settings}, row.carried, false, path});
    try {
      check_settings(items.back().job);
    } catch (const Error& fault) {
      throw Error(fault.kind(),
                  row.settings.all().empty() ? fault.what() : fmt::format("{}: {}", row.place, fault.what()));
    }
  }
}

/// The first file stands for them all.
void join_items(std::vector<BatchItem>& items) {
  if (items[0].cells)
    bad_call(
        "a sheet joins its files by its columns time, or tile_x and tile_y, and not by --join, --times or --tiles");
  std::vector<std::string> parts = items[0].job.flags.texts("parts");
  for (const BatchItem& item : std::span(items).subspan(1)) parts.push_back(to_utf8(item.job.input));
  if (parts.empty())
    bad_call("one file makes no time course or mosaic; for the frames of a file, give --frames-per-image");
  items.resize(1);
  items[0].job.row.set("parts", parts);
  items[0].is_from_folder = false;
}

}  // namespace

std::vector<std::filesystem::path> samples_in(const std::filesystem::path& folder, const Options& options) {
  // A donor in the folder is a sample too: its own FRET is the control.
  Options others = options;
  others.erase("donor");
  const Inputs named({}, others);
  std::vector<std::filesystem::path> paths = data_files_in(folder);
  std::erase_if(paths, [&](const std::filesystem::path& path) { return named.has(path); });
  return paths;
}

std::vector<BatchItem> list_batch(std::span<const std::filesystem::path> inputs, const Options& flags, Log& log) {
  std::vector<BatchItem> items;
  for (const std::filesystem::path& input : inputs) {
    const size_t before = items.size();
    if (is_sheet_of_files(input)) {
      add_sheet(input, flags, items, log);
    } else {
      check_settings({.flags = flags});
      for (const auto& path : is_folder_of_data(input) ? samples_in(input, flags) : std::vector{input})
        items.push_back({{.input = path, .flags = flags}, {}, path != input, path != input ? input : ""});
    }
    if (items.size() == before)
      bad_data("{} has no data files in it; of a folder, those that end in {} are taken", to_utf8(input),
               listed_endings());
  }
  if (flags.has("join") || flags.has("times") || flags.has("tiles")) join_items(items);
  for (const auto& [name, values] : flags.all()) {
    if (name.ends_with(".file") && items.size() > 1 && !items[1].job.row.has(name))
      bad_call("{} names one file for all {} of the batch; give each its own in a sheet's column of that name", name,
               items.size());
  }
  return items;
}

}  // namespace annflim
