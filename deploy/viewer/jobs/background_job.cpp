#include "deploy/viewer/jobs/jobs.h"

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {

BackgroundJob::BackgroundJob() {
  pace_.is_cancelled = [this] { return is_cancelled_.load(); };
}

BackgroundJob::~BackgroundJob() {
  cancel();
  if (thread_.joinable()) thread_.join();
}

void BackgroundJob::start(std::string kind, Work work) {
  const std::scoped_lock lock(mutex_);
  if (state_.outcome.empty()) bad_call("the {} is still running; wait for it, or cancel it", state_.kind);
  if (thread_.joinable()) thread_.join();
  state_ = {.kind = std::move(kind), .stage = "starting"};
  pace_.fraction = 0;
  is_cancelled_ = false;
  thread_ = std::thread([this, work = std::move(work)] {
    std::pair<std::string, std::string> end{"cancelled", ""};
    try {
      end = {"done", work(*this)};
    } catch (const std::exception& fault) {
      if (!is_cancelled_) end = {"failed", message_of(fault)};
    }
    const std::scoped_lock ending(mutex_);
    std::tie(state_.outcome, state_.report) = end;
  });
}

BackgroundJob::State BackgroundJob::state() const {
  const std::scoped_lock lock(mutex_);
  State now = state_;
  now.fraction = pace_.fraction;
  return now;
}

void BackgroundJob::begin_stage(std::string stage) {
  const std::scoped_lock lock(mutex_);
  state_.stage = std::move(stage);
}

void BackgroundJob::warn(std::string text) {
  const std::scoped_lock lock(mutex_);
  state_.warnings.push_back(std::move(text));
}

}  // namespace annflim
