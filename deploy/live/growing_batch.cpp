#include "deploy/live/growing_batch.h"

#include <set>
#include <thread>

#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/live/arrivals.h"
#include "deploy/options/output_names.h"
#include "deploy/study/channel_loop.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// Folders come and go meanwhile, so one that cannot be read is left for the next look.
std::vector<fs::path> samples_below(const fs::path& folder, const fs::path& results, const Options& options) {
  std::vector<fs::path> samples = samples_in(folder, options);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code unknown;
    if (!is_folder_of_data(entry) || entry.is_symlink(unknown) || fs::equivalent(entry, results, unknown) ||
        to_utf8(entry.path().filename()).starts_with('.'))
      continue;
    try {
      std::ranges::move(samples_below(entry, results, options), std::back_inserter(samples));
    } catch (const fs::filesystem_error&) {
      continue;
    }
  }
  return samples;
}

/// Each dish's folder may have the same names, so a result is named after its subfolder too.
BatchItem item_of(const fs::path& sample, const fs::path& folder, const Options& options) {
  BatchItem item{{.input = sample, .flags = options}, {}, true};
  const fs::path below = sample.lexically_relative(folder).parent_path();
  if (below.empty()) return item;
  std::string name;
  for (const fs::path& part : below) name += to_utf8(part) + "_";
  item.job.result = utf8_path(name + to_utf8(sample.filename()));
  name.pop_back();
  item.cells = {{"folder", name}};
  return item;
}

}  // namespace

size_t watch_samples(const fs::path& folder, const fs::path& results, const Options& options,
                     const std::function<void(Batch&)>& fit, const std::function<bool()>& should_stop, Log& log) {
  options.forbid({"rolling", "total", "view", "port"}, "-o FOLDER/, where each file is a sample of its own");
  if (!fs::is_directory(folder))
    bad_call("-o {} is a folder, so {} must be one too; for one recording, give an .h5 file", to_utf8(results),
             to_utf8(folder));
  // A mistyped setting must not wait for the first file.
  const Request request = read_channel_requests(FileJob{.flags = options}.channels())[0].request;
  method_of(request);
  for (const fs::path& file : options.input_files()) const InputFile readable(file);
  result_paths({}, results);
  const std::optional<double> idle_s = options.number("idle", {0.1, 1e6});

  std::vector<BatchItem> items;
  const auto take = [&](const fs::path& path) { items.push_back(item_of(path, folder, options)); };
  Arrivals arrivals(
      {[&] { return samples_below(folder, results, options); },
       [&](const fs::path& path) { return Input::open(path, request.data); },
       [&](const fs::path& path, const Input& /*input*/) { take(path); },
       // The table then names its fault.
       [&](const fs::path& path, const Error& /*fault*/, bool is_final) { is_final ? take(path) : void(); },
       [](const fs::path& /*path*/) { return true; }});
  // A fault such as a table that a spreadsheet holds open must not cost the day's later files, nor these for good.
  std::vector<BatchItem> failed;
  std::set<std::string> faults;
  const auto run = [&](const std::vector<BatchItem>& some) {
    try {
      Batch batch(some, {}, results);
      fit(batch);
    } catch (const Error& fault) {
      if (faults.insert(fault.what()).second) log.diagnose("file_failed", fault.what());
      failed.insert(failed.end(), some.begin(), some.end());
    }
  };
  size_t files = 0;
  for (bool is_stopped = false; !is_stopped;) {
    while (arrivals.take_next()) continue;
    const Clock::time_point now = Clock::now();
    const double quiet_s = std::chrono::duration<double>(now - arrivals.last_change().value_or(now)).count();
    is_stopped = should_stop() || (items.empty() && quiet_s > idle_s.value_or(quiet_s));
    if (is_stopped) arrivals.stop();
    while (arrivals.take_next()) continue;
    if (items.empty() && !is_stopped) {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      continue;
    }
    files += items.size();
    for (const BatchItem& item : std::exchange(failed, {})) run({item});
    if (!items.empty()) run(std::exchange(items, {}));
  }
  return files;
}

}  // namespace annflim
