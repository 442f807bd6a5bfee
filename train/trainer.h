#pragma once

#include <functional>
#include <string>

#include "deploy/diagnostics/log.h"
#include "deploy/network/model.h"
#include "synth/training_set.h"
#include "train/recipe.h"

namespace annflim {

/// Gives the progress of a stage that it is told the name of.
using StageProgress = std::function<Progress(std::string)>;

/// True where LibTorch has a GPU and may use it. Throws if CUDA is demanded and it has none.
bool trains_on_gpu(Device device, Log& log);

/// A finished model, with its self-check and held-out figures. It depends on the recipe and the set alone.
Model train_model(const Recipe& recipe, const TrainingSet& set, ThreadPool& pool, const StageProgress& stage);

}  // namespace annflim
