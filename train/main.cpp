#include "deploy/cli/console.h"
#include "deploy/cli/program.h"
#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/network/model_file.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/options/output_names.h"
#include "deploy/options/request.h"
#include "deploy/report/description.h"
#include "deploy/spatial/adaptive/guide.h"
#include "synth/experiment_design.h"
#include "train/guide_trainer.h"
#include "train/trainer.h"

namespace annflim {
namespace {

std::unique_ptr<TrainingSet> set_for(const Options& options, const Recipe& recipe, ThreadPool& pool, Log& log) {
  const auto path = options.path("set");
  if (!path) {
    return TrainingSet::generated({design_experiment(options, pool, log), recipe.points, recipe.repeats, recipe.seed},
                                  recipe.mle_labels ? read_request(options).device : Device::kCpu, log);
  }
  // A config may describe both the set and the network, so only what would mislead is refused.
  if (!options.has("config")) {
    for (const OptionSpec& option : option_catalogue()) {
      const bool is_of_set =
          option.group != "General" && (option.commands & command::kSynth) != 0 && option.name != "seed";
      if (is_of_set) options.forbid({option.name}, "--set, which has its own instrument and ranges");
    }
  } else {
    log.note("the instrument and the ranges are those of {}, whatever the config and the flags say", to_utf8(*path));
  }
  return TrainingSet::stored(*path);
}

int make_guide(const Call& call) {
  const Options& options = call.options;
  for (const OptionSpec& option : option_catalogue()) {
    if (option.group != "General" && option.name != "recipe" && option.name != "steps" && option.name != "seed")
      options.forbid({option.name}, "--recipe guide, which makes up its own scenes and instruments");
  }
  const GuideRecipe recipe{options.count("steps", 1, 100'000'000).value_or(GuideRecipe().steps), seed_of(options)};
  ThreadPool pool(read_request(options).threads);
  OutputFile output(call.guarded(options.output("guide.safetensors")), options.is_on("force"));
  Console console;
  const TrainedGuide guide = train_guide(recipe, pool, console.progress("training"));
  // This throws unless the runtime's kernels reproduce LibTorch's outputs.
  const Guide checked(guide.weights);
  Json about{{"scenes", guide.scenes}, {"seed", recipe.seed}, {"steps", recipe.steps}};
  output.write(checked.weights().serialise(to_text(about)));
  output.commit();
  console.release();
  about["rmse_over_best_fixed_reach"] = guide.error_ratio;
  fmt::print(
      "{}\n",
      options.is_on("json")
          ? to_text(about)
          : fmt::format("Trained on {} scenes. On others, its RMSE is {:.3f} of that of the best fixed reach for each.",
                        with_commas(static_cast<double>(guide.scenes)), guide.error_ratio));
  return 0;
}

int train(const Call& call) {
  const Options& options = call.options;
  if (options.choice("recipe", Recipe::kNames) == 2) return make_guide(call);
  Recipe recipe = read_recipe(options);
  ThreadPool pool(read_request(options).threads);
  const std::filesystem::path path = call.guarded(options.output("scope.safetensors"));
  OutputFile output(path, options.is_on("force"));

  Console console;
  recipe.on_gpu = trains_on_gpu(read_request(options).device, console.log());
  const std::unique_ptr<TrainingSet> set = set_for(options, recipe, pool, console.log());
  Model model = train_model(recipe, *set, pool, [&](std::string stage) { return console.progress(std::move(stage)); });
  if (const auto irf = read_request(options).instrument.irf; irf && !options.has("set"))
    model.irf_name = to_utf8(utf8_path(*irf).filename());
  const std::string bytes = serialise(model);
  set->report(console.log());
  // Read back, so that a file that the runtime would refuse is never written.
  const Description description = describe_model(parse_model(bytes, to_utf8(path)));
  output.write(bytes);
  output.commit();
  console.release();
  Json about = parse_json(description.json);
  about["diagnostics"] = warnings_among(console.log().all());
  fmt::print("{}", options.is_on("json") ? to_text(about) + "\n" : description.text);
  return 0;
}

}  // namespace
}  // namespace annflim

int main(int argc, char** argv) {
  using annflim::command::kTrain;
  return annflim::run_command({"train", kTrain, "Train a network for one instrument", "", false,
                               "annflim train --like cells.sdt --irf irf.sdt -o scope.safetensors", annflim::train},
                              argc, argv);
}
