// The libFuzzer target. It writes each input to the file that ANNFLIM_FUZZ_FILE names, whose ending chooses the parser.
// A parser may refuse an input with an Error; anything else is a fault.
#include <cstdlib>
#include <fstream>
#include <ranges>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/compare/comparison.h"
#include "deploy/core/error.h"
#include "deploy/io/data_file.h"
#include "deploy/io/photons/stream_headers.h"
#include "deploy/io/photons/t3_frames.h"
#include "deploy/io/regions/label_files.h"
#include "deploy/io/results/result_file.h"
#include "deploy/network/model_file.h"
#include "deploy/options/channels.h"
#include "deploy/options/sample_sheet.h"
#include "imaging/backproject/setup.h"
#include "synth/training_set.h"

namespace annflim {
namespace {

using Path = std::filesystem::path;

/// A few bytes can rightly describe a large, empty image, which would only slow the search.
constexpr double kMostValues = 1e6;

/// The file's size chooses among the ways to read it.
ReadOptions options_for(const Path& path) {
  const uintmax_t size = std::filesystem::file_size(path);
  ReadOptions options;
  if (size % 2 == 1) options.memory_bytes = 16;
  if (size % 7 == 3) options.overrides.size = ImageSize{3, 5};
  if (size % 11 == 5) options.overrides = {.skipped_lines = 1, .line_repeats = 2, .backward_frames = true};
  return options;
}

void read_counts(const Path& path) {
  const std::unique_ptr<DataFile> file = open_data_file(path, options_for(path));
  const size_t channel = file->channels().size() - 1;
  const CubeInfo& info = file->channels().at(channel);
  if (static_cast<double>(info.pixels() * info.bins) * static_cast<double>(info.frames) > kMostValues) return;
  Log log;
  file->open({channel, {0, info.frames}, info.planes - 1}, log)->for_each_band([](IndexRange, CountsView counts) {
    const std::vector<std::byte> touched(counts.bytes().begin(), counts.bytes().end());
  });
}

/// The way of `watch` and of the C library's streams.
void read_live_frames(const Path& path) {
  InputFile file(path);
  const T3Header header =
      (path.extension() == ".spc" ? read_spc_header : read_ptu_header)(file, options_for(path).overrides);
  T3Frames frames(header, ReadOptions().memory_bytes, file.name());
  std::vector<uint32_t> records(header.records_in(file));
  file.read(header.records_at, records.data(), records.size() * sizeof(uint32_t), "the records");
  frames.push(std::span(records).first(records.size() / 2));
  frames.push(std::span(records).subspan(records.size() / 2));
  frames.finish();
  const CubeInfo info = frames.info();
  const PhotonCode code(info.bins);
  while (const std::optional<PhotonFrame> frame = frames.take()) {
    for (const PhotonList& rows : frame->by_detector) {
      for (const Photon photon : rows | std::views::join) {
        if (rows.size() > info.height || code.x_of(photon) >= info.width || code.bin_of(photon) >= info.bins)
          std::abort();
      }
    }
  }
}

void read_config(const Path& path) {
  Options options;
  options.add_config(path, ~0U);
  for (const ChannelOptions& channel : channels_of(options)) read_request(channel.options);
}

void read_regions(const Path& path) {
  Log log;
  read_labels(path, {.height = 64, .width = 96, .planes = 1 + std::filesystem::file_size(path) % 2}, 0, kStoredRegions,
              log);
}

void read_expressions(const Path& path) {
  for (const DerivedSetting& setting : read_derived(std::array{InputFile(path).head(1 << 16)}))
    Expression(setting).evaluate();
}

/// The same text serves as both of a folder's tables.
void read_study(const Path& path) {
  const Path folder = Path(path).replace_extension("study");
  std::filesystem::create_directory(folder);
  for (const char* table : {"summary.csv", "regions.csv"})
    std::filesystem::copy_file(path, folder / table, std::filesystem::copy_options::overwrite_existing);
  Log log;
  compare_conditions(read_observations(folder, {.replicate = "dish"}, log), log);
}

void read_sheet(const Path& path) {
  Log log;
  read_sample_sheet(path, {}, log);
}

void read_result(const Path& path) {
  const ResultReader result(path);
  result.read(result.images() - 1);
  if (result.is_series()) result.series_value("first_frame", 0);
  result.region_table();
  if (result.has_map(kStoredRegions)) result.read_labels(kStoredRegions, 0);
  load_calibrations(path);
}

void read_training_set(const Path& path) {
  const std::unique_ptr<TrainingSet> set = TrainingSet::stored(path);
  ThreadPool pool(1);
  set->for_each_chunk(true, pool, {}, [](size_t /*first*/, const Histograms& /*chunk*/) {});
}

using Parser = void (*)(const Path&);

std::vector<Parser> parsers_of(const Path& ending) {
  if (ending == ".safetensors") return {[](const Path& path) { load_model(path); }};
  if (ending == ".calibration") return {[](const Path& path) { load_calibrations(path); }};
  if (ending == ".config") return {read_config};
  if (ending == ".csv") return {read_sheet};
  if (ending == ".result") return {read_result};
  if (ending == ".training") return {read_training_set};
  if (ending == ".tif") return {read_counts, read_regions};
  if (ending == ".roi" || ending == ".png" || ending == ".geojson") return {read_regions};
  if (ending == ".derive") return {read_expressions};
  if (ending == ".regions") return {read_study};
  if (ending == ".txt") return {read_counts, [](const Path& path) { imaging::read_sensors(path); }};
  if (ending == ".ptu" || ending == ".spc") return {read_counts, read_live_frames};
  return {read_counts};
}

}  // namespace
}  // namespace annflim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::filesystem::path path = std::getenv("ANNFLIM_FUZZ_FILE");
  const auto write = [&](const std::filesystem::path& target) {
    std::ofstream(target, std::ios::binary)
        .write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  };
  write(path);
  // A SET file is searched for its lines, so the same bytes can serve as both.
  if (path.extension() == ".spc") write(std::filesystem::path(path).replace_extension(".set"));
  for (const annflim::Parser parse : annflim::parsers_of(path.extension())) {
    try {
      parse(path);
    } catch (const annflim::Error&) {
      continue;
    }
  }
  return 0;
}
