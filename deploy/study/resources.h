#pragma once

#include <map>
#include <memory>

#include "deploy/core/thread_pool.h"
#include "deploy/engine/plan.h"
#include "deploy/network/specialise.h"
#include "deploy/report/map_figure.h"

namespace annflim {

/// What the analyses of one run share, so that each is started, loaded or measured once.
class Resources {
 public:
  /// `loaded` spares reading the model of its name.
  explicit Resources(size_t threads, const std::shared_ptr<const Model>& loaded = nullptr);

  ThreadPool& threads() { return threads_; }
  /// Null for a request without one.
  std::shared_ptr<const Model> model_of(const Request& request);

  /// Solves it, unless it has done so lately.
  std::shared_ptr<const Model> solved_network(const Instrument& instrument, const NetworkPrior& prior);

  struct MeasuredDonor {
    Donor donor;
    Diagnostics warnings;
  };
  /// By all that a donor's fit depends on.
  std::map<std::string, MeasuredDonor> donors;
  /// The same for the decays of patterns.
  std::map<std::string, std::vector<double>> patterns;
  /// Null unless the pictures are those of a batch.
  std::unique_ptr<OwnRanges> colour_ranges;

 private:
  ThreadPool threads_;
  std::map<std::filesystem::path, std::shared_ptr<const Model>> models_;
  std::map<std::string, std::shared_ptr<const Model>> solved_;
};

}  // namespace annflim
