#include "deploy/core/json.h"
#include "train/validation/report.h"

namespace annflim {
namespace {

Json trials_json(const std::vector<Trial>& trials, const std::vector<std::string>& methods, const Study& study,
                 const char* limit_name) {
  Json list = Json::array();
  for (const Trial& trial : trials) {
    Json entry{{"at", trial.at}};
    for (const Quantity quantity : study.quantities) {
      if (const auto& limit = trial.limit) entry[limit_name][name_of(quantity)] = (*limit)[quantity];
      if (trial.specimen.photons > 0) entry["truth"][name_of(quantity)] = trial.specimen.decay.value(quantity);
    }
    if (trial.specimen.photons > 0) entry["truth"]["photons"] = trial.specimen.photons;
    for (size_t method = 0; method < methods.size(); ++method) {
      const Outcome& outcome = trial.outcomes[method];
      Json& own = entry[methods[method]] = {{"failed", outcome.failed}, {"flagged", outcome.flagged}};
      for (const Quantity quantity : study.quantities) {
        const Score& score = outcome.scores[quantity];
        Json& figures = own[name_of(quantity)] = {{"bias", score.bias},
                                                  {"sd", score.deviation},
                                                  {"rmse", score.rmse},
                                                  {"within_one_sigma", score.within_one_sigma},
                                                  {"within_two_sigmas", score.within_two_sigmas}};
        if (trial.specimen.photons == 0) figures["recovered"] = score.recovered;
      }
    }
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace

std::string report_json(const Model& model, const Validation& validation) {
  const Study& study = validation.study;
  const Verdict& verdict = validation.verdict;
  Json json{{"model", model.name},
            {"model_hash", model.hash},
            {"passes", verdict.passes()},
            {"verdict", verdict.headline},
            {"least_photons", verdict.least_photons},
            {"findings", verdict.findings}};
  for (const Requirement& requirement : verdict.requirements)
    json["gates"][requirement.flag] = {
        {"value", requirement.value}, {"limit", or_null(requirement.limit)}, {"holds", requirement.holds()}};
  for (size_t method = 0; method < study.methods.size(); ++method)
    json["pixels_per_second"][study.methods[method]] = study.pixels_per_second[method];
  json["levels"] = trials_json(study.levels.trials, study.methods, study, "bayes_floor");
  for (const Sweep& sweep : study.sweeps)
    json["sweeps"][name_of(sweep.varied)] = trials_json(sweep.trials, study.methods, study, "cramer_rao_bound");
  for (const Sweep& sweep : study.outside)
    json["outside"][name_of(sweep.varied)] = trials_json(sweep.trials, study.methods, study, "cramer_rao_bound");
  json["drift_bins"] = trials_json(study.drift, {"network", "network_corrected", "mle"}, study, "");
  if (const auto& real = validation.real) {
    json["data"] = {{"input", real->name},
                    {"pixels", real->network.pooled_pixels},
                    {"pooled_tau_mean", real->network.pooled.value(Quantity::kTauMean)},
                    {"correlation", real->correlation},
                    {"share_within_sigma", real->fraction_within_sigma}};
    for (const RealImage::Mapped& own : real->methods)
      json["data"]["methods"][own.method] = {{"mean", own.mean_ns}, {"sd", own.deviation_ns}};
    for (const BinningTrial::Row& row : real->binning.squares)
      json["data"]["variance_explained"][row.bin] = row.explained;
    json["data"]["variance_explained"]["auto"] = real->binning.adaptive.explained;
    for (const RealImage::Thinned& row : real->thinned) {
      json["data"]["thinned"].push_back({{"share", row.fraction},
                                         {"photons", row.photons},
                                         {"network", row.network_ns},
                                         {"mle", row.mle_ns},
                                         {"pooled", row.pooled_ns}});
    }
  }
  return to_text(json);
}

}  // namespace annflim
