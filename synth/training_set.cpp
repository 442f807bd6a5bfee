#include "synth/training_set.h"

#include <algorithm>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/hdf5/hdf5_file.h"

namespace annflim {
namespace {

constexpr const char* kFormat = "annflim training set";

/// Calls `visit(dataset, type, map)` for each map of a group of the file.
template <class Visit>
void for_each_map(const std::string& group, const MapsView& maps, Visit visit) {
  for (size_t index = 0; index < kQuantityCount; ++index) {
    if (float* map = maps.value.items[index])
      visit(fmt::format("{}/{}", group, name_of(static_cast<Quantity>(index))), kFloat32, map);
  }
  if (group == "mle") visit("mle/status", kUint16, maps.status);
}

class StoredSet : public TrainingSet {
 public:
  StoredSet(Design design, std::unique_ptr<Hdf5File> file) : TrainingSet(std::move(design)), file_(std::move(file)) {}

 private:
  Histograms chunk(IndexRange points, bool labelled) const override {
    const size_t first = points.begin * design().repeats;
    const size_t count = points.size() * design().repeats;
    const size_t bins = design().experiment.instrument.axis.bins;
    Histograms read{std::vector<float>(count * bins), bins, Maps(truth_outputs(design().experiment.ranges), 1, count)};
    file_->read("counts", {first, 0}, {count, bins}, kFloat32, read.counts.data());
    const auto read_map = [&](const std::string& path, NumberType numbers, void* map) {
      file_->read(path, {first}, {count}, numbers, map);
    };
    for_each_map("truth", read.truth.view(), read_map);
    if (labelled) for_each_map("mle", read.mle.emplace(read.truth.outputs(), 1, count).view(), read_map);
    return read;
  }

  std::unique_ptr<Hdf5File> file_;
};

}  // namespace

TrainingSet::TrainingSet(Design design) : design_(std::move(design)) {
  constexpr double kMostHistograms = 5e7;
  if (static_cast<double>(design_.points) * static_cast<double>(design_.repeats) > kMostHistograms) {
    bad_call("{} points of {} histograms are past the limit of {:.0f} histograms", design_.points, design_.repeats,
             kMostHistograms);
  }
}

std::unique_ptr<TrainingSet> TrainingSet::stored(const std::filesystem::path& path) {
  auto file = std::make_unique<Hdf5File>(path);
  const Attributes attributes = file->attributes("/");
  const std::string name = to_utf8(path);
  if (attributes.text("format") != kFormat) bad_data("{} is not a training set from annflim synth", name);
  if (const double version = attributes.number("format_version").value_or(0); version > kSetFormatVersion) {
    bad_data("{} is a training set of format {}, but this annflim reads up to {}; update annflim", name, version,
             kSetFormatVersion);
  }
  const auto count = [&](const char* key, double least) {
    const double value = attributes.number(key).value_or(-1);
    if (!(value >= least && value < 1e16)) bad_data("{} is broken: it has no attribute {}", name, key);
    return static_cast<size_t>(value);
  };
  return std::make_unique<StoredSet>(Design{experiment_from_json(attributes.text("experiment").value_or(""), name),
                                            count("points", 1), count("repeats", 1), count("seed", 0)},
                                     std::move(file));
}

size_t TrainingSet::chunk_points() const { return std::max<size_t>(1024 / design_.repeats, 1); }

void TrainingSet::for_each_round(bool labelled, ThreadPool& pool, const Progress& progress,
                                 const std::function<void(size_t, const Histograms&)>& work,
                                 const std::function<void(size_t, const Histograms&)>& in_order) const {
  const size_t chunks = divide_up(design_.points, chunk_points());
  const size_t round = 8 * pool.threads();
  const auto first_histogram = [&](size_t index) { return index * chunk_points() * design_.repeats; };
  for (size_t first = 0; first < chunks; first += round) {
    std::vector<std::optional<Histograms>> kept(std::min(round, chunks - first));
    pool.parallel_for(kept.size(), [&](size_t task, size_t /*worker*/) {
      const size_t begin = (first + task) * chunk_points();
      Histograms made = chunk({begin, std::min(begin + chunk_points(), design_.points)}, labelled);
      if (work) work(first_histogram(first + task), made);
      if (in_order) kept[task] = std::move(made);
    });
    for (size_t task = 0; task < kept.size(); ++task) {
      if (const auto& made = kept[task]) in_order(first_histogram(first + task), *made);
    }
    if (progress) progress(static_cast<double>(first + kept.size()) / static_cast<double>(chunks));
  }
}

void TrainingSet::for_each_chunk(bool labelled, ThreadPool& pool, const Progress& progress,
                                 const std::function<void(size_t, const Histograms&)>& visit) const {
  for_each_round(labelled, pool, progress, visit, {});
}

void TrainingSet::write(const OutputFile& output, ThreadPool& pool, const Progress& progress) const {
  const Experiment& experiment = design_.experiment;
  const size_t bins = experiment.instrument.axis.bins;
  Hdf5File file(output);
  file.create({"counts",
               {design_.histograms(), bins},
               number_type_of(experiment.photons.high <= 60'000 ? SampleType::kUint16 : SampleType::kUint32)});
  for_each_round(true, pool, progress, {}, [&](size_t first, const Histograms& made) {
    file.write("counts", {first, 0}, {made.size(), bins}, kFloat32, made.counts.data());
    const auto write_map = [&](const std::string& path, NumberType numbers, const void* map) {
      if (first == 0) file.create({path, {design_.histograms()}, numbers});
      file.write(path, {first}, {made.size()}, numbers, map);
    };
    for_each_map("truth", made.truth.view(), write_map);
    if (made.mle) for_each_map("mle", made.mle->view(), write_map);
  });

  Attributes timing;
  timing.set("bin_width_ns", experiment.instrument.axis.bin_width_ns);
  timing.set("period_ns", experiment.instrument.period_ns.value_or(0));
  file.set_attributes("counts", timing);
  Attributes attributes;
  attributes.set("format", kFormat);
  attributes.set("format_version", int64_t{kSetFormatVersion});
  attributes.set("program", std::string(program_version()));
  attributes.set("experiment", to_json(experiment));
  attributes.set("points", static_cast<int64_t>(design_.points));
  attributes.set("repeats", static_cast<int64_t>(design_.repeats));
  attributes.set("seed", static_cast<int64_t>(design_.seed));
  file.set_attributes("/", attributes);
  file.close();
}

}  // namespace annflim
