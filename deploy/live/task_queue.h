#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace annflim {

/// Runs tasks in their order on a thread of its own. After one has thrown, it runs no more.
class TaskQueue {
 public:
  TaskQueue() : thread_([this] { work(); }) {}
  /// Runs those that still wait.
  ~TaskQueue();

  void push(std::function<void()> task);
  /// Until no more than so many are undone. Passes on a task's fault.
  void wait(size_t most_undone = 0);
  size_t undone();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;  ///< The first may be running.
  std::exception_ptr fault_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace annflim
