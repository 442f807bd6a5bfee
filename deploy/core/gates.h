#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace annflim {

/// When a camera is open for one of its images.
struct Gate {
  double start_ns = 0;
  double width_ns = 0;  ///< 0 where a file does not say.
  double exposure = 1;  ///< Only its ratio to the others' matters.

  bool operator==(const Gate&) const = default;
};

/// What each value of a pixel has recorded, where those are no even bins of photons' delays.
struct Gates {
  enum class Kind : uint8_t {
    kTimes,
    kPhaseSteps,  ///< The sensitivity is 1 + modulation cos(w (t - start)), and the pulse comes at 0.
    kPhasors,     ///< Four such steps, made from a file that holds only phasors.
  };
  static constexpr size_t kMost = 4096;

  Kind kind = Kind::kTimes;
  std::vector<Gate> all;
  double modulation = 1;

  static Gates at_even_steps(size_t count, double first_ns, double step_ns, double width_ns);

  bool are_phases() const { return kind != Kind::kTimes; }
  /// From one start to the next, on average.
  double mean_step_ns() const;
  /// At equal steps, and alike: their values can then be moved in time as bins can.
  bool are_even() const;
  /// Such as "7 gates from 0 to 8.5 ns".
  std::string in_words() const;
  /// Whether any instrument could have them.
  bool are_possible() const;
  bool operator==(const Gates&) const = default;
};

using SharedGates = std::shared_ptr<const Gates>;

/// Null stands for none, both ways. Reading throws on impossible ones.
nlohmann::ordered_json gates_json(const SharedGates& gates);
SharedGates gates_from_json(const nlohmann::ordered_json& json);

}  // namespace annflim
