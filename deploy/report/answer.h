#pragma once

#include "deploy/report/summary.h"

// What `fit` prints unless it is asked for more.
namespace annflim {

/// One line for each channel, with its lifetime and that lifetime's uncertainty.
std::string answer_lines(const FileSummary& summary);

/// One line for each kind of assumption among these.
std::string assumptions_in_words(const Diagnostics& diagnostics);

/// The answer, what was assumed, and where the files are.
std::string short_answer(const FileSummary& summary);

}  // namespace annflim
