#include "deploy/viewer/jobs/jobs.h"

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/viewer/fit_flags.h"

#ifdef _WIN32

namespace annflim {

std::optional<std::filesystem::path> find_trainer() { return std::nullopt; }

std::string run_trainer(const std::filesystem::path& /*trainer*/, const Options& /*flags*/, BackgroundJob& /*job*/) {
  bad_call("{}", kHowToGetTrainer);
}

}  // namespace annflim

#else

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

namespace annflim {
namespace {

/// A process whose output and errors come through one pipe. It ends with this object.
class ChildProcess {
 public:
  ChildProcess(std::vector<std::string> words, std::string variable) {
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    std::vector<char*> environment{variable.data()};
    for (char** entry = environ; environment.back() != nullptr; ++entry) environment.push_back(*entry);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) bad_data("cannot start {}: {}", words[0], std::strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    const int fault = posix_spawn(&id_, arguments[0], &actions, nullptr, arguments.data(), environment.data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = ends[0];
    if (fault == 0) return;
    close(output_);
    bad_data("cannot start {}: {}", words[0], std::strerror(fault));
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  ~ChildProcess() {
    if (id_ > 0) kill(id_, SIGTERM);
    has_succeeded();
    close(output_);
  }

  /// What comes within a tenth of a second; nothing once the output has ended.
  std::optional<std::string> read_some() {
    pollfd waiting{output_, POLLIN, 0};
    if (poll(&waiting, 1, 100) <= 0) return "";
    std::array<char, 4096> bytes{};
    const ssize_t count = read(output_, bytes.data(), bytes.size());
    return count > 0 ? std::optional(std::string(bytes.data(), count)) : std::nullopt;
  }

  /// Waits for its end.
  bool has_succeeded() {
    int status = 1;
    if (id_ > 0) waitpid(std::exchange(id_, 0), &status, 0);
    return status == 0;
  }

 private:
  pid_t id_ = 0;
  int output_ = -1;
};

/// What the trainer has said.
struct Transcript {
  std::string report;
  std::string error = "the trainer ended without a model; is there enough memory?";

  void take(std::string_view line, BackgroundJob& job) {
    const size_t colon = std::min(line.find(": "), line.size());
    const std::string_view label = line.substr(0, colon);
    const std::string_view rest = line.substr(std::min(colon + 2, line.size()));
    const auto percent = rest.ends_with('%') ? parse_number(rest.substr(0, rest.size() - 1)) : std::nullopt;
    if (label == "error") {
      error = rest;
    } else if (label == "warning") {
      job.warn(std::string(rest));
    } else if (percent) {
      job.begin_stage(std::string(label));
      job.pace().fraction = *percent / 100;
    } else {
      report.append(line) += '\n';
    }
  }
};

}  // namespace

std::optional<std::filesystem::path> find_trainer() {
  std::error_code unknown;
  std::vector folders{std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path()};
  const char* search_path = std::getenv("PATH");
  for (const std::string_view folder : split(search_path != nullptr ? search_path : "", ':'))
    folders.emplace_back(folder);
  for (const std::filesystem::path& folder : folders) {
    std::filesystem::path program = folder / "annflim-train";
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

std::string run_trainer(const std::filesystem::path& trainer, const Options& flags, BackgroundJob& job) {
  std::vector<std::string> words = arguments_for(std::nullopt, flags);
  words.insert(words.begin(), to_utf8(trainer));
  ChildProcess process(std::move(words), "ANNFLIM_PROGRESS=1");
  job.begin_stage("measuring the instrument");
  Transcript transcript;
  std::string unread;
  while (const auto more = process.read_some()) {
    job.pace().check();
    unread += *more;
    for (size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1))
      transcript.take(std::string_view(unread).substr(0, end), job);
  }
  if (!process.has_succeeded()) bad_data("{}", transcript.error);
  return transcript.report;
}

}  // namespace annflim

#endif
