#include "deploy/live/arrivals.h"

#include "deploy/core/text.h"
#include "deploy/io/file_in_use.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// A file that has not changed for this long, and opens, is taken as whole.
constexpr std::chrono::milliseconds kSettling(500);

/// The same for a stream that does not say how long it is, and so opens at any length.
constexpr std::chrono::milliseconds kSettlingOfStream(10'000);

}  // namespace

bool Arrivals::NaturalOrder::operator()(const fs::path& a, const fs::path& b) const {
  return is_naturally_before(to_utf8(a), to_utf8(b));
}

bool Arrivals::take_next() {
  if (!is_stopped_ && Clock::now() - listed_ > std::chrono::milliseconds(100)) list();
  for (auto& [path, entry] : entries_) {
    if (entry.is_done) continue;
    if (!is_stopped_ && listed_ - entry.changed < kSettling) break;
    // An instrument writes one file at a time, so what is not whole when a later one has come never will be.
    const bool is_last_chance = is_stopped_ || newest_ > entry.written;
    const bool is_long_quiet = listed_ - entry.changed >= kSettlingOfStream;
    if (!is_last_chance &&
        ((entry.was_tried && !(entry.may_grow && is_long_quiet)) || stays_in_use(path, FileUse::kRead)))
      break;
    entry.was_tried = true;
    entry.may_grow = false;
    try {
      const Input input = listener_.open(path);
      const std::optional<bool> is_whole = fs::is_directory(path) ? std::nullopt : input.file->is_whole();
      entry.may_grow = !is_whole.has_value();
      if (!is_last_chance && !is_whole.value_or(is_long_quiet)) break;
      listener_.take(path, input);
      entry.is_done = true;
      return true;
    } catch (const Error& fault) {
      listener_.on_fault(path, fault, is_last_chance);
      if (!is_last_chance) break;
      entry.is_done = true;
    }
  }
  return false;
}

void Arrivals::stop() {
  list();
  is_stopped_ = true;
}

void Arrivals::list() {
  listed_ = Clock::now();
  for (const fs::path& path : listener_.list()) {
    std::error_code gone;
    Entry seen{0, fs::file_time_type::min(), listed_};
    // A recording may be a folder, with a file for each gate.
    for (const fs::path& part : fs::is_directory(path, gone) ? files_of_data(path) : std::vector{path}) {
      seen.bytes += fs::file_size(part, gone);
      seen.written = std::max(seen.written, fs::last_write_time(part, gone));
    }
    Entry& entry = entries_[path];
    if (gone || (entry.bytes == seen.bytes && entry.written == seen.written)) continue;
    seen.is_done = entry.is_done && !listener_.on_change(path);
    entry = seen;
    newest_ = std::max(newest_, seen.written);
    last_change_ = listed_;
  }
}

}  // namespace annflim
