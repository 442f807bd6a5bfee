#pragma once

#include "train/torch/examples.h"

namespace annflim {

/// A mean and a log sigma for each output, from one trunk, trained for the recipe's objective.
Network train_default(const Recipe& recipe, const Examples& examples, ThreadPool& pool, const Progress& progress);

}  // namespace annflim
