#include "deploy/cli/console.h"

#include <unistd.h>

#include <cstdlib>
#include <indicators/progress_bar.hpp>
#include <iostream>

namespace annflim {

Console::Console(bool is_brief)
    : is_brief_(is_brief), log_([this](const Diagnostic& found) {
        if (is_brief_ && !found.is_warning()) return;
        held_ += fmt::format("{}: {}\n", found.is_warning() ? "warning" : "note", found.text);
        if (is_released_) release();
      }) {}

Console::~Console() { end_bar(); }

void Console::end_bar() {
  if (bar_ && !bar_->is_completed()) std::cerr << '\n';
  bar_.reset();
}

void Console::release() {
  end_bar();
  std::cerr << held_;
  held_.clear();
  is_released_ = true;
}

Progress Console::progress(std::string label) {
  return [this, label = std::move(label)](double fraction) {
    if (label != label_) {
      is_brief_ ? end_bar() : release();
      label_ = label;
      started_ = std::chrono::steady_clock::now();
      shown_percent_ = 0;
    }
    show(fraction);
  };
}

void Console::show(double fraction) {
  namespace option = indicators::option;
  const auto percent = static_cast<int>(100 * fraction);
  if (percent <= shown_percent_ || std::chrono::steady_clock::now() - started_ < std::chrono::seconds(1)) return;
  if (isatty(STDERR_FILENO) == 0) {
    // A program that runs this one can ask for every percent.
    const int step = std::getenv("ANNFLIM_PROGRESS") != nullptr ? 1 : 25;
    // A brief one is for a person who waits, or for a log that should stay short.
    const bool is_due =
        !is_brief_ || step == 1 || std::chrono::steady_clock::now() - started_ > std::chrono::seconds(10);
    if (is_due && percent / step > shown_percent_ / step) fmt::print(stderr, "{}: {}%\n", label_, percent);
  } else {
    if (!bar_) {
      bar_ = std::make_unique<indicators::ProgressBar>(option::BarWidth{36}, option::PrefixText{label_ + " "},
                                                       option::ShowPercentage{true}, option::ShowElapsedTime{true},
                                                       option::Stream{std::cerr});
    }
    bar_->set_progress(percent);
  }
  shown_percent_ = percent;
}

}  // namespace annflim
