#include "deploy/live/task_queue.h"

namespace annflim {

TaskQueue::~TaskQueue() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void TaskQueue::push(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  changed_.notify_all();
}

void TaskQueue::wait(size_t most_undone) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.size() <= most_undone; });
  if (fault_) std::rethrow_exception(fault_);
}

size_t TaskQueue::undone() {
  const std::scoped_lock lock(mutex_);
  return tasks_.size();
}

void TaskQueue::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !tasks_.empty() || is_ending_; });
    if (tasks_.empty()) return;
    std::function<void()>& task = tasks_.front();
    std::exception_ptr fault = fault_;
    lock.unlock();
    try {
      if (!fault) task();
    } catch (...) {
      fault = std::current_exception();
    }
    task = nullptr;
    lock.lock();
    fault_ = fault;
    tasks_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace annflim
