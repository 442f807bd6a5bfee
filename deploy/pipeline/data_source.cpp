#include "deploy/pipeline/data_source.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/dead_time.h"
#include "deploy/io/rebinned_cube.h"

namespace annflim {

size_t brightest_channel(DataFile& file, const std::string& name, std::string_view flag, Log& log) {
  if (file.channels().size() == 1) return 0;
  const std::vector<double> photons = file.photons_by_channel();
  const auto channel = static_cast<size_t>(std::ranges::max_element(photons) - photons.begin());
  log.note("{}: channel {}, the brightest of {} ({})", name, channel, photons.size(), flag);
  return channel;
}

void require_channel(const DataFile& file, size_t channel, const std::string& name, std::string_view flag) {
  if (channel >= file.channels().size()) {
    bad_call("{} is {}, but the last channel of {} is {}; they count from 0", flag, channel, name,
             file.channels().size() - 1);
  }
}

ReadOptions read_options(const DataSettings& settings) {
  return {.dataset = settings.dataset, .memory_bytes = settings.memory_bytes.value_or(ReadOptions().memory_bytes)};
}

size_t choose_channel(DataFile& file, const std::string& name, const DataSettings& settings,
                      std::optional<size_t> usual_channel, Log& log) {
  if (settings.channel) {
    require_channel(file, *settings.channel, name, "--channel");
    return *settings.channel;
  }
  if (!usual_channel || *usual_channel >= file.channels().size())
    return brightest_channel(file, name, "--channel", log);
  if (file.channels().size() > 1) log.note("{}: channel {}, the model's (--channel)", name, *usual_channel);
  return *usual_channel;
}

DataSource open_data(const std::filesystem::path& path, const DataSettings& settings,
                     std::optional<size_t> usual_channel, Log& log) {
  return open_data(open_data_file(path, read_options(settings)), to_utf8(path), settings, usual_channel, log);
}

DataSource open_data(std::shared_ptr<DataFile> file, std::string name, const DataSettings& settings,
                     std::optional<size_t> usual_channel, Log& log) {
  DataSource data{std::move(name), std::move(file)};
  data.channel = choose_channel(*data.file, data.name, settings, usual_channel, log);

  const CubeInfo& info = data.file->channels()[data.channel];
  if (settings.bins && *settings.bins != info.bins)
    bad_data("{} has {} bins, but --bins is {}", data.name, info.bins, *settings.bins);
  data.frames = settings.frames.value_or(IndexRange{0, info.frames});
  if (data.frames.end > info.frames)
    bad_call("--frames reaches frame {}, but the last of {} is {}; they count from 0", data.frames.end - 1, data.name,
             info.frames - 1);
  if (settings.frames_per_image > data.frames.size())
    bad_call("--frames-per-image is {}, but {} has {} frames", settings.frames_per_image, data.name,
             data.frames.size());
  if (!settings.frames && settings.frames_per_image == 0 && info.frames > 1)
    log.note("{}: all {} frames summed (--frames)", data.name, info.frames);
  data.rebin = settings.rebin;
  data.cube = data.open_frames(data.frames, settings, log);
  if (const size_t left = info.bins % settings.rebin; left > 0)
    log.note("--rebin {} leaves the last {} bins over, and they are dropped", settings.rebin, left);
  return data;
}

std::unique_ptr<Cube> DataSource::open_frames(IndexRange range, const DataSettings& settings, Log& log) const {
  std::unique_ptr<Cube> counts = file->open({channel, range}, log);
  std::optional<double> pulses = settings.pulses_per_pixel;
  if (pulses) *pulses *= static_cast<double>(range.size());
  counts->override_timing(settings.bin_width_ns, settings.period_ns, pulses);
  if (settings.dead_time_ns) counts = without_pile_up(std::move(counts), *settings.dead_time_ns);
  return rebinned(std::move(counts), settings.rebin);
}

LabelImage read_labels_for(const std::filesystem::path& path, const DataSource& data) {
  LabelImage image = read_label_image(path);
  if (image.height != data.info().height || image.width != data.info().width) {
    bad_data("{} has {} x {} pixels, but {} has {} x {}", to_utf8(path), image.height, image.width, data.name,
             data.info().height, data.info().width);
  }
  if (std::ranges::max(image.labels) == 0)
    bad_data("{} is zero everywhere, so it leaves no pixel to fit", to_utf8(path));
  return image;
}

}  // namespace annflim
