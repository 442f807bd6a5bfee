#include "deploy/options/output_names.h"

#include <map>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/data_file.h"

namespace annflim {

void Inputs::add(std::span<const std::filesystem::path> data, const Options& options) {
  std::vector<std::filesystem::path> named = options.input_files();
  named.insert(named.end(), data.begin(), data.end());
  for (const std::filesystem::path& name : named) {
    for (const std::filesystem::path& file : files_of_data(name)) {
      std::error_code absent;
      if (auto canonical = std::filesystem::canonical(file, absent); !absent) canonical_.insert(std::move(canonical));
    }
  }
}

bool Inputs::has(const std::filesystem::path& path) const {
  std::error_code absent;
  return canonical_.contains(std::filesystem::canonical(path, absent));
}

std::filesystem::path Inputs::guard(const std::filesystem::path& output) const {
  if (has(output)) bad_call("{} is an input, and cannot be the output too", to_utf8(output));
  return output;
}

std::vector<std::filesystem::path> result_paths(std::span<const std::filesystem::path> inputs,
                                                const std::filesystem::path& output) {
  if (output.has_extension() && !std::filesystem::is_directory(output)) {
    bad_call("-o is {}, but must be an .h5 file or a folder (end a folder's name with /)", to_utf8(output));
  }
  std::vector<std::filesystem::path> results;
  std::map<std::string, std::filesystem::path> taken;
  for (const std::filesystem::path& input : inputs) {
    results.push_back((output / input.filename()).replace_extension(".h5"));
    const auto [other, is_new] = taken.emplace(lowercase(to_utf8(results.back())), input);
    if (!is_new)
      bad_call("{} and {} would both give {}; fit them into two folders", to_utf8(other->second), to_utf8(input),
               to_utf8(results.back()));
  }
  return results;
}

}  // namespace annflim
