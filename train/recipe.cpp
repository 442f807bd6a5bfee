#include "train/recipe.h"

#include "deploy/core/error.h"
#include "synth/experiment_design.h"

namespace annflim {
namespace {

Recipe usual_recipe(const Options& options) {
  if (options.choice("recipe", Recipe::kNames) == 1) {
    options.forbid({"objective"}, "--recipe classic, which minimises the squared error");
    return {.is_classic = true,
            .objective = Recipe::Objective::kLowNoise,
            .mle_labels = true,
            .transform = InputTransform::kLog10,
            .group_layers = {16, 16},
            .activation = Activation::kSigmoid,
            .steps = 2000,
            .repeats = 4};
  }
  options.forbid({"group-layers"}, "the default recipe, whose outputs share all layers");
  const auto objective =
      static_cast<Recipe::Objective>(options.choice("objective", Recipe::kObjectiveNames).value_or(0));
  if (objective == Recipe::Objective::kLowBias) return {.steps = 50'000, .repeats = 16};
  // Only a bias needs many histograms of one point. The Bayes floor needs a third layer, for the rare decays in which
  // a component is all but gone.
  return {.objective = objective, .layers = {48, 32, 32}, .steps = 50'000, .repeats = 4};
}

}  // namespace

Recipe read_recipe(const Options& options) {
  Recipe recipe = usual_recipe(options);
  if (const auto index = options.choice("labels", Recipe::kLabelNames)) recipe.mle_labels = index == 1;
  if (const auto index = options.choice("input", kTransformNames))
    recipe.transform = static_cast<InputTransform>(*index);
  if (const auto index = options.choice("activation", std::span(kActivationNames).subspan(1)))
    recipe.activation = static_cast<Activation>(*index + 1);
  const bool projects = recipe.transform == InputTransform::kProjection;
  if (!projects) options.forbid({"projection"}, "an --input other than projection");
  recipe.projection = options.count("projection", 1, 256).value_or(recipe.projection);
  recipe.layers = options.counts("layers", 1, 1024).value_or(recipe.layers);
  recipe.group_layers = options.counts("group-layers", 1, 1024).value_or(recipe.group_layers);
  if (recipe.layers.empty() || recipe.layers.size() + recipe.group_layers.size() > 16)
    bad_call("--layers must list from 1 to 16 sizes, as in 32,32");
  recipe.steps = options.count("steps", 1, 100'000'000).value_or(recipe.steps);
  recipe.repeats = options.count("repeats", 1, 4096).value_or(recipe.repeats);
  // Without a projection, each histogram is kept whole.
  const size_t histograms = recipe.is_classic ? 120'000 : projects ? 1U << 22U : 1U << 19U;
  recipe.points = options.count("points", 16, 50'000'000).value_or(histograms / recipe.repeats);
  recipe.seed = seed_of(options);
  return recipe;
}

}  // namespace annflim
