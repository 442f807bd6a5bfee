#include "deploy/study/resources.h"

#include <fmt/ranges.h>
#include "deploy/core/text.h"
#include "deploy/network/experiment_json.h"
#include "deploy/network/model_file.h"

namespace annflim {

Resources::Resources(size_t threads, const std::shared_ptr<const Model>& loaded) : threads_(threads) {
  if (loaded) models_[utf8_path(loaded->name)] = loaded;
}

std::shared_ptr<const Model> Resources::model_of(const Request& request) {
  if (!request.method.model) return nullptr;
  std::shared_ptr<const Model>& model = models_[*request.method.model];
  if (!model) model = std::make_shared<Model>(load_model(*request.method.model));
  return model;
}

std::shared_ptr<const Model> Resources::solved_network(const Instrument& instrument, const NetworkPrior& prior) {
  constexpr size_t kMostKept = 64;
  const DecayParameters typical = prior.typical.value_or(DecayParameters());
  const std::string key = fmt::format("{} {} {} {}", to_json(Experiment{instrument, prior.ranges}), typical.tau_ns,
                                      typical.background, to_string(prior.outliers_ns.value_or(Interval())));
  if (solved_.size() == kMostKept && !solved_.contains(key)) solved_.clear();
  std::shared_ptr<const Model>& network = solved_[key];
  if (!network) network = std::make_shared<Model>(specialise(instrument, prior, &threads_));
  return network;
}

}  // namespace annflim
