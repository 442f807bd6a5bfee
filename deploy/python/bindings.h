#pragma once

// What the files of annflim._core share. Settings and summaries cross as JSON; the package gives them Python's forms.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "deploy/core/json.h"
#include "deploy/io/numbers.h"
#include "deploy/network/model.h"
#include "deploy/options/options.h"

namespace annflim {

namespace nb = nanobind;
namespace fs = std::filesystem;

using SharedModel = std::shared_ptr<const Model>;

void bind_reading(nb::module_& module);
void bind_fitting(nb::module_& module);
void bind_results(nb::module_& module);

Json json_of(const Attributes& attributes);
Attributes attributes_of(const Json& json);

inline Options options_of(const std::string& settings, const std::optional<fs::path>& config,
                          const SharedModel& model) {
  Options options = settings_of_program(settings, model ? model->name : "");
  if (config) options.add_config(*config, command::kFit);
  return options;
}

/// Keeps `owned` alive for as long as the arrays that point into it.
template <class Owned>
nb::capsule owner_of(std::unique_ptr<Owned> owned) {
  return {owned.release(), [](void* pointer) noexcept { delete static_cast<Owned*>(pointer); }};
}

inline nb::object as_array(const void* values, NumberType numbers, const std::vector<size_t>& shape, nb::handle owner) {
  const auto code =
      numbers.kind == NumberType::Kind::kFloat ? nb::dlpack::dtype_code::Float : nb::dlpack::dtype_code::UInt;
  const nb::dlpack::dtype type{static_cast<uint8_t>(code), static_cast<uint8_t>(8 * numbers.bytes), 1};
  return nb::ndarray<nb::numpy>(const_cast<void*>(values), shape.size(), shape.data(), owner, {}, type).cast();
}

template <class Value>
nb::object as_owned_array(std::vector<Value> values, NumberType numbers, const std::vector<size_t>& shape) {
  auto owned = std::make_unique<std::vector<Value>>(std::move(values));
  const Value* data = owned->data();
  return as_array(data, numbers, shape, owner_of(std::move(owned)));
}

}  // namespace annflim
