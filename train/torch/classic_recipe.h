#pragma once

#include "train/torch/examples.h"

namespace annflim {

/// The published recipe: a group of layers for each output, and scaled conjugate gradient on the mean squared error of
/// the whole set, stopped when a part that is held back no longer gains.
Network train_classic(const Recipe& recipe, const Examples& examples, ThreadPool& pool, const Progress& progress);

}  // namespace annflim
