#pragma once

#include <filesystem>
#include <memory>

#include "deploy/core/device.h"
#include "deploy/diagnostics/log.h"
#include "deploy/io/output_file.h"
#include "synth/simulator.h"

namespace annflim {

constexpr int kSetFormatVersion = 1;

/// Noisy histograms over an experiment's ranges: `repeats` in a row for each of `points` sets of parameters.
class TrainingSet {
 public:
  struct Design {
    Experiment experiment;
    size_t points = 0;
    size_t repeats = 0;
    uint64_t seed = 0;

    size_t histograms() const { return points * repeats; }
  };

  /// One that is drawn as it is read.
  static std::unique_ptr<TrainingSet> generated(const Design& design);
  /// The same, with its labels fitted on a device.
  static std::unique_ptr<TrainingSet> generated(const Design& design, Device device, Log& log);

  /// One that `write` has stored. Throws on another file, or on a newer format.
  static std::unique_ptr<TrainingSet> stored(const std::filesystem::path& path);
  virtual ~TrainingSet() = default;

  const Design& design() const { return design_; }

  /// Visits the whole set in chunks, from several threads at once. With `labelled`, a chunk has the maximum-likelihood
  /// fit of each histogram, started at its truth.
  void for_each_chunk(bool labelled, ThreadPool& pool, const Progress& progress,
                      const std::function<void(size_t first_histogram, const Histograms&)>& visit) const;

  /// docs/files.md has the layout. The numbers are the same for any number of threads.
  void write(const OutputFile& output, ThreadPool& pool, const Progress& progress) const;

  /// Says so if the CPU had to take over from a GPU.
  virtual void report(Log& /*log*/) const {}

 protected:
  /// Throws on a set past the limits.
  explicit TrainingSet(Design design);
  virtual Histograms chunk(IndexRange points, bool labelled) const = 0;

 private:
  size_t chunk_points() const;
  /// Makes the chunks a few at a time, with `work` on the threads and then `in_order` on the caller's.
  void for_each_round(bool labelled, ThreadPool& pool, const Progress& progress,
                      const std::function<void(size_t, const Histograms&)>& work,
                      const std::function<void(size_t, const Histograms&)>& in_order) const;

  Design design_;
};

}  // namespace annflim
