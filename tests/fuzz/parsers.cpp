// The libFuzzer target. It writes each input to the file that ANNFLIM_FUZZ_FILE names, whose ending chooses the parser.
// A parser may refuse an input with an Error; anything else is a fault.
#include <cstdlib>
#include <fstream>
#include <ranges>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/error.h"
#include "deploy/io/data_file.h"
#include "deploy/io/picoquant/t3_frames.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/network/model_file.h"
#include "deploy/options/channels.h"
#include "deploy/options/sample_sheet.h"

namespace annflim {
namespace {

void read_counts(const std::filesystem::path& path) {
  // Files of an odd size take the way of those that are too large for memory.
  const std::unique_ptr<DataFile> file =
      open_data_file(path, std::filesystem::file_size(path) % 2 == 1 ? ReadOptions{.memory_bytes = 16} : ReadOptions());
  const size_t channel = file->channels().size() - 1;
  const CubeInfo& info = file->channels().at(channel);
  // A few bytes can rightly describe a large, empty image, which would only slow the search.
  if (static_cast<double>(info.pixels() * info.bins) * static_cast<double>(info.frames) > 1e6) return;
  Log log;
  file->open({channel, {0, info.frames}, info.planes - 1}, log)->for_each_band([](IndexRange, CountsView counts) {
    const std::vector<std::byte> touched(counts.bytes().begin(), counts.bytes().end());
  });
}

/// The way of `watch` and of the C library's streams.
void read_live_frames(const std::filesystem::path& path) {
  InputFile file(path);
  const T3Header header = read_ptu_header(file);
  T3Frames frames(header, ReadOptions().memory_bytes, file.name());
  std::vector<uint32_t> records((file.size() - header.records_at) / sizeof(uint32_t));
  file.read(header.records_at, records.data(), records.size() * sizeof(uint32_t), "the records");
  frames.push(std::span(records).first(records.size() / 2));
  frames.push(std::span(records).subspan(records.size() / 2));
  frames.finish();
  const size_t cells = frames.info().pixels() * frames.info().bins;
  while (const std::optional<PhotonFrame> frame = frames.take()) {
    for (const uint32_t cell : frame->cells | std::views::join) {
      if (cell >= cells) std::abort();
    }
  }
}

void parse(const std::filesystem::path& path) {
  if (path.extension() == ".safetensors") {
    load_model(path);
  } else if (path.extension() == ".json") {
    Options options;
    options.add_config(path, ~0U);
    for (const ChannelOptions& channel : channels_of(options)) read_request(channel.options);
  } else if (path.extension() == ".calibration") {
    load_calibrations(path);
  } else if (path.extension() == ".csv") {
    Log log;
    read_sample_sheet(path, {}, log);
  } else if (path.extension() == ".mask") {
    read_label_image(path);
  } else {
    read_counts(path);
    if (path.extension() == ".ptu") read_live_frames(path);
  }
}

}  // namespace
}  // namespace annflim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const path = std::getenv("ANNFLIM_FUZZ_FILE");
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  try {
    annflim::parse(path);
  } catch (const annflim::Error&) {
    return 0;
  }
  return 0;
}
