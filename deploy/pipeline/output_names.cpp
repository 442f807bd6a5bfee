#include "deploy/pipeline/output_names.h"

#include <map>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/writers.h"

namespace annflim {

void require_not_input(const std::filesystem::path& output, std::span<const std::filesystem::path> inputs) {
  std::error_code absent;
  if (!std::filesystem::exists(output, absent)) return;
  for (const std::filesystem::path& input : inputs) {
    if (std::filesystem::equivalent(output, input, absent))
      bad_call("{} is an input, and cannot be the output too", to_utf8(output));
  }
}

std::vector<std::filesystem::path> result_paths(std::span<const std::filesystem::path> inputs,
                                                const std::filesystem::path& output) {
  if (is_hdf5_name(output)) {
    if (inputs.size() > 1)
      bad_call("{} inputs need a folder for their results, but -o is {}", inputs.size(), to_utf8(output));
    require_not_input(output, inputs);
    return {output};
  }
  if (output.has_extension() && !std::filesystem::is_directory(output)) {
    bad_call("-o is {}, but must be an .h5 file or a folder (end a folder's name with /)", to_utf8(output));
  }
  std::vector<std::filesystem::path> results;
  std::map<std::string, std::filesystem::path> taken;
  for (const std::filesystem::path& input : inputs) {
    results.push_back((output / input.filename()).replace_extension(".h5"));
    require_not_input(results.back(), inputs);
    const auto [other, is_new] = taken.emplace(lowercase(to_utf8(results.back())), input);
    if (!is_new)
      bad_call("{} and {} would both give {}; fit them into two folders", to_utf8(other->second), to_utf8(input),
               to_utf8(results.back()));
  }
  std::error_code error;
  std::filesystem::create_directories(output, error);
  if (error) bad_data("cannot make the folder {}: {}", to_utf8(output), error.message());
  return results;
}

}  // namespace annflim
