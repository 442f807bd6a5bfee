#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include "deploy/core/interval.h"

namespace annflim {

/// The threads of one caller. Work is split the same way for any number of them, so they never change a result.
class ThreadPool {
 public:
  using Body = std::function<void(size_t task, size_t worker)>;

  /// 0 takes every core that the process may use.
  explicit ThreadPool(size_t threads = 0);
  ~ThreadPool();

  size_t threads() const;

  /// Runs `body(task, worker)` for each task, with `worker` below `threads()`. Passes on the first exception.
  void parallel_for(size_t tasks, const Body& body);
  /// For light work on each of many items, such as pixels. It hands them out in stretches of one size.
  void for_each_stretch(size_t items, const std::function<void(IndexRange)>& body);
  /// Is called before each `parallel_for`, on the caller's thread. By throwing, it ends any long job.
  void set_checkpoint(std::function<void()> checkpoint) { checkpoint_ = std::move(checkpoint); }

 private:
  class Workers;
  std::unique_ptr<Workers> workers_;
  std::function<void()> checkpoint_;
};

/// Without a pool, the caller does all tasks in their order.
void parallel_for(ThreadPool* pool, size_t tasks, const ThreadPool::Body& body);

constexpr size_t divide_up(size_t count, size_t group) { return (count + group - 1) / group; }
constexpr size_t round_up(size_t count, size_t group) { return divide_up(count, group) * group; }

}  // namespace annflim
