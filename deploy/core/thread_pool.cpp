#include "deploy/core/thread_pool.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace annflim {

// Highway's pool makes each call wait, spinning, until every worker has woken. With another program on the cores, that
// slows the trainer's 100,000 short calls tenfold. Here a worker that is late is simply not waited for.
class ThreadPool::Workers {
 public:
  explicit Workers(size_t count) : fractions_(count) {
    for (size_t worker = 1; worker < count; ++worker) threads_.emplace_back([this, worker] { serve(worker); });
  }

  ~Workers() {
    {
      const std::scoped_lock lock(mutex_);
      is_closing_ = true;
    }
    work_came_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  size_t count() const { return fractions_.size(); }

  void run(size_t tasks, const Body& body) {
    std::unique_lock lock = acquire();
    for (size_t worker = 0; worker < count(); ++worker) {
      fractions_[worker].next = tasks * worker / count();
      fractions_[worker].end = tasks * (worker + 1) / count();
    }
    body_ = &body;
    is_open_ = true;
    ++round_;
    lock.unlock();
    work_came_.notify_all();
    work(0);
    linger([&] { return busy_ == 0; });
    lock = acquire();
    is_open_ = false;
    work_ended_.wait(lock, [&] { return busy_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  /// A worker's own run of tasks, so that what it reads ahead is for itself. It then helps with the others'.
  struct alignas(64) Share {
    std::atomic<size_t> next;
    size_t end;
  };

  /// Sleeping and waking take longer than the gaps between short calls.
  template <class Condition>
  static void linger(Condition is_met) {
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    while (!is_met() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
  }

  std::unique_lock<std::mutex> acquire() {
    std::unique_lock lock(mutex_, std::defer_lock);
    linger([&] { return lock.try_lock(); });
    if (!lock.owns_lock()) lock.lock();
    return lock;
  }

  void work(size_t worker) {
    try {
      for (size_t offset = 0; offset < count(); ++offset) {
        Share& fraction = fractions_[(worker + offset) % count()];
        for (size_t task = fraction.next++; task < fraction.end; task = fraction.next++) (*body_)(task, worker);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      for (Share& fraction : fractions_) fraction.next = fraction.end;
    }
  }

  void serve(size_t worker) {
    for (size_t served = 0;;) {
      linger([&] { return round_ != served; });
      std::unique_lock lock = acquire();
      work_came_.wait(lock, [&] { return is_closing_ || (is_open_ && round_ != served); });
      if (is_closing_) return;
      served = round_;
      ++busy_;
      lock.unlock();
      work(worker);
      lock = acquire();
      if (--busy_ == 0) work_ended_.notify_one();
    }
  }

  std::vector<Share> fractions_;
  std::mutex mutex_;
  std::condition_variable work_came_, work_ended_;
  const Body* body_ = nullptr;
  std::atomic<size_t> round_ = 0, busy_ = 0;
  bool is_open_ = false;  // workers may still join the round
  bool is_closing_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

namespace {

size_t usable_cores() {
#ifdef __linux__
  // A cluster's job is held to some of its machine's cores.
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::thread::hardware_concurrency();
}

}  // namespace

ThreadPool::ThreadPool(size_t threads) {
  if (threads == 0) threads = usable_cores();
  workers_ = std::make_unique<Workers>(std::max<size_t>(threads, 1));
}

ThreadPool::~ThreadPool() = default;

size_t ThreadPool::threads() const { return workers_->count(); }

void ThreadPool::parallel_for(size_t tasks, const Body& body) {
  if (checkpoint_) checkpoint_();
  if (tasks > 1 && threads() > 1) return workers_->run(tasks, body);
  for (size_t task = 0; task < tasks; ++task) body(task, 0);
}

void ThreadPool::for_each_stretch(size_t items, const std::function<void(IndexRange)>& body) {
  constexpr size_t kItems = 4096;
  parallel_for(divide_up(items, kItems),
               [&](size_t task, size_t /*worker*/) { body({task * kItems, std::min((task + 1) * kItems, items)}); });
}

void parallel_for(ThreadPool* pool, size_t tasks, const ThreadPool::Body& body) {
  if (pool != nullptr) return pool->parallel_for(tasks, body);
  for (size_t task = 0; task < tasks; ++task) body(task, 0);
}

}  // namespace annflim
