// Folders with a file for each gate: SPAD512's PNG files, and intensifiers' TIFF files that are named by their delays.
#include <algorithm>
#include <cctype>

#include "deploy/core/text.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/cameras/image_sequence.h"
#include "deploy/io/regions/label_files.h"
#include "deploy/io/tiff/tiff_file.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// Nothing unless the text starts with one. A unit may follow it.
std::optional<double> leading_number(std::string_view text) {
  text = trim(text);
  return parse_number(text.substr(0, text.find_first_not_of("0123456789.+-")));
}

/// That follows a key in a file's name, where no letter comes before the key.
std::optional<double> number_in_name(const fs::path& path, std::string_view key) {
  const std::string name = " " + lowercase(to_utf8(path.stem()));
  for (size_t at = name.find(key); at != std::string::npos; at = name.find(key, at + 1)) {
    const auto number = leading_number(std::string_view(name).substr(at + key.size()));
    if (number && std::isalpha(static_cast<unsigned char>(name[at - 1])) == 0) return number;
  }
  return std::nullopt;
}

std::optional<double> delay_ps_of(const fs::path& path) {
  if (!lowercase(to_utf8(path.extension())).starts_with(".tif")) return std::nullopt;
  const auto of_lavision = number_in_name(path, "delay=");
  return of_lavision ? of_lavision : number_in_name(path, "t_");
}

bool is_of_spad512(const fs::path& path) {
  const std::string name = lowercase(to_utf8(path.filename()));
  return name.starts_with("img") && name.ends_with(".png") && name.size() > 7 &&
         std::isdigit(static_cast<unsigned char>(name[3])) != 0;
}

std::optional<double> number_in_png(const fs::path& path, std::string_view key) {
  InputFile file(path);
  return leading_number(read_png_text(file, key));
}

void describe_spad512(const std::vector<fs::path>& images, ImageSequence& sequence) {
  const auto stated = [&](std::string_view key) { return number_in_png(images[0], key).value_or(0); };
  CubeInfo& info = sequence.info;
  sequence.format = "SPAD512's gate images";
  const double steps = stated("Gate steps");
  if (!(steps >= 2 && steps <= Gates::kMost)) bad_data("{} states {:g} gate steps", to_utf8(images[0]), steps);
  info.bins = static_cast<size_t>(steps);
  info.frames = images.size() / info.bins;
  const auto number_of = [](const fs::path& path) { return number_in_name(path, "img").value_or(0); };
  if (images.size() % info.bins != 0 ||
      number_of(images.back()) - number_of(images[0]) + 1 != static_cast<double>(images.size()))
    throw Truncated(fmt::format("{} is truncated: its {} images are no whole frames of {} gate steps", sequence.name,
                                images.size(), info.bins));
  if (const double frequency_mhz = stated("Laser frequency"); frequency_mhz > 0) info.period_ns = 1e3 / frequency_mhz;
  if (stated("Gate step arbitrary") == 0 && stated("Gate step size") > 0)
    info.gates = std::make_shared<Gates>(
        Gates::at_even_steps(info.bins, 0, stated("Gate step size") / 1e3, stated("Gate width")));
  const auto image_at = [images](size_t index) {
    InputFile file(images[index]);
    return read_png_labels(file);
  };
  const LabelImage first = image_at(0);
  std::tie(info.height, info.width) = std::tuple(first.height, first.width);
  sequence.read = [image_at, gates = info.bins, width = info.width](size_t /*channel*/, size_t frame, size_t gate) {
    const LabelImage image = image_at(frame * gates + gate);
    return image.width == width ? std::vector<double>(image.labels.begin(), image.labels.end()) : std::vector<double>();
  };
}

void describe_delays(const std::vector<fs::path>& images, ImageSequence& sequence) {
  sequence.format = "gate images named by their delays";
  Gates gates;
  for (const fs::path& image : images)
    gates.all.push_back({delay_ps_of(image).value_or(0) / 1e3, 0, number_in_name(image, "int_").value_or(1)});
  const TiffPage first = TiffFile::to_read(images[0]).go_to(0);
  sequence.info = {.height = first.height,
                   .width = first.width,
                   .bins = images.size(),
                   .type = first.numbers.sample_type(),
                   .gates = std::make_shared<Gates>(gates)};
  sequence.read = [images, width = first.width](size_t /*channel*/, size_t /*frame*/, size_t gate) {
    TiffFile file = TiffFile::to_read(images[gate]);
    if (file.count_pages() > 1) bad_data("{} has several pages, but the file of a gate has one", to_utf8(images[gate]));
    const TiffPage page = file.go_to(0);
    return page.width == width ? file.read_values(page) : std::vector<double>();
  };
}

}  // namespace

std::vector<fs::path> gate_images_of(const fs::path& folder) {
  std::error_code unknown;
  if (!fs::is_directory(folder, unknown)) return {};
  std::vector<fs::path> of_spad512;
  std::vector<fs::path> with_delays;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unknown)) {
    if (to_utf8(entry.path().filename()).starts_with('.')) continue;
    if (is_of_spad512(entry.path())) of_spad512.push_back(entry.path());
    if (delay_ps_of(entry.path())) with_delays.push_back(entry.path());
  }
  std::vector<fs::path>& images = with_delays.size() > 1 ? with_delays : of_spad512;
  std::ranges::sort(images, is_naturally_before, to_utf8);
  try {
    return images.size() > 1 && (&images == &with_delays || number_in_png(images[0], "Gate steps"))
               ? images
               : std::vector<fs::path>();
  } catch (const Error&) {
    return {};
  }
}

std::unique_ptr<DataFile> open_gate_folder(const fs::path& folder, const ReadOptions& options) {
  const std::vector<fs::path> images = gate_images_of(folder);
  ImageSequence sequence{to_utf8(folder)};
  if (images.empty()) bad_data("{} is a folder, but a file is wanted", sequence.name);
  (is_of_spad512(images[0]) ? describe_spad512 : describe_delays)(images, sequence);
  return as_data_file(std::move(sequence), options);
}

}  // namespace annflim
