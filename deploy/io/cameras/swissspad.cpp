// The HDF5 files of SwissSPAD cameras and of AlliGator: an image for each gate, and the timing in seconds.
#include <algorithm>
#include <map>

#include "deploy/core/text.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/cameras/image_sequence.h"

namespace annflim {
namespace {

constexpr std::string_view kGateImages = "Gate Images";

/// The images of each kind of gate, by their numbers.
using GateImages = std::map<std::string, std::map<double, Hdf5File::Dataset>>;

GateImages gate_images_in(const std::vector<Hdf5File::Dataset>& datasets) {
  GateImages kinds;
  for (const Hdf5File::Dataset& dataset : datasets) {
    const size_t space = dataset.path.rfind(' ');
    const auto number = parse_number(std::string_view(dataset.path).substr(space + 1));
    if (dataset.path.starts_with(kGateImages) && dataset.shape.size() == 2 && number && std::isfinite(*number))
      kinds[dataset.path.substr(0, space)][*number] = dataset;
  }
  // SwissSPAD3 also stores images without a gate.
  if (kinds.size() > 1)
    std::erase_if(kinds, [](const auto& kind) { return kind.first.find("INT") != std::string::npos; });
  return kinds;
}

}  // namespace

bool has_gate_images(const std::vector<Hdf5File::Dataset>& datasets) {
  return std::ranges::any_of(datasets,
                             [](const Hdf5File::Dataset& dataset) { return dataset.path.starts_with(kGateImages); });
}

std::unique_ptr<DataFile> open_swissspad(const std::shared_ptr<const Hdf5File>& file, const std::string& name,
                                         const ReadOptions& options) {
  const std::vector<Hdf5File::Dataset> datasets = file->datasets();
  const Attributes stated = file->fields("DAQ Parameters");
  const auto in_ns = [&](const char* key) { return 1e9 * stated.number(key).value_or(0); };
  ImageSequence sequence{name, "SwissSPAD's HDF5"};
  CubeInfo& info = sequence.info;
  std::vector<std::vector<Hdf5File::Dataset>> channels;
  for (const auto& [kind, images] : gate_images_in(datasets)) {
    if (images.rbegin()->first - images.begin()->first + 1 != static_cast<double>(images.size()))
      bad_data("{} lacks some of its gate images", name);
    for (auto& own = channels.emplace_back(); const auto& image : images) own.push_back(image.second);
    info.bins = channels.size() == 1 ? images.size() : std::min(info.bins, images.size());
  }
  // The first versions have one array, whose gates are on its first axis or its last.
  const auto whole = std::ranges::find_if(
      datasets, [](const auto& dataset) { return dataset.path.starts_with(kGateImages) && dataset.shape.size() == 3; });
  if (channels.empty() && whole == datasets.end()) bad_data("{} holds no gate images", name);
  const Hdf5File::Dataset first = channels.empty() ? *whole : channels[0][0];
  const double declared = stated.number("# Gates").value_or(0);
  const size_t gate_axis = channels.empty() && static_cast<double>(first.shape[0]) != declared &&
                                   static_cast<double>(first.shape[2]) == declared
                               ? 2
                               : 0;
  const size_t row_axis = channels.empty() && gate_axis == 0 ? 1 : 0;
  if (channels.empty()) info.bins = first.shape[gate_axis];
  info.height = first.shape[row_axis];
  info.width = first.shape[row_axis + 1];
  info.type = first.numbers.sample_type();
  info.period_ns = in_ns("Laser Period");
  if (const double step_ns = in_ns("Nanotime Gate Separation"); step_ns > 0 && info.bins <= Gates::kMost)
    info.gates = std::make_shared<Gates>(
        Gates::at_even_steps(info.bins, 0, step_ns, std::max(in_ns("Gate Width"), in_ns("Gate Duration"))));
  if (static_cast<double>(info.bins) < declared) sequence.remarks.diagnose("missing_gates", name, info.bins, declared);
  sequence.channels = std::max<size_t>(channels.size(), 1);
  sequence.read = [=, pixels = info.pixels()](size_t channel, size_t /*frame*/, size_t gate) {
    const Hdf5File::Dataset& dataset = channels.empty() ? first : channels[channel][gate];
    if (dataset.shape != first.shape) return std::vector<double>();
    Hdf5File::Shape start(dataset.shape.size());
    Hdf5File::Shape count = dataset.shape;
    if (channels.empty()) std::tie(start[gate_axis], count[gate_axis]) = std::tuple(gate, 1);
    std::vector<double> values(pixels);
    file->read(dataset.path, start, count, kFloat64, values.data());
    return values;
  };
  return as_data_file(std::move(sequence), options);
}

}  // namespace annflim
