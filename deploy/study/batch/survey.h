#pragma once

#include <functional>
#include <span>

#include "deploy/calibrate/recording.h"
#include "deploy/options/channels.h"

// What a batch must learn from each of its files before it is calibrated. Questions and answers can travel as JSON, so
// that a cluster can read the files.
namespace annflim {

struct SurveyQuestion {
  enum class Kind : uint8_t { kDetectors, kPhotons, kDecay };

  Kind kind;
  std::filesystem::path file;
  Options options;        ///< Of one channel.
  ChannelChoice channel;  ///< For the decay.
};

/// Each question fills its own part.
struct SurveyAnswer {
  std::string error;
  bool is_bad_call = false;
  Detectors detectors;
  std::vector<double> photons;  ///< Of each detector, within the mask and the regions.
  Recording recording;          ///< Without its name and its channel.
  std::vector<double> decay;
  std::optional<double> sample_photons;
};

/// A fault of the file becomes the answer's error.
SurveyAnswer answer(const SurveyQuestion& question);

/// Has questions answered, anywhere, and hands the answers over in their order.
using Surveyor = std::function<void(std::span<const SurveyQuestion>, const std::function<void(const SurveyAnswer&)>&)>;
void survey_here(std::span<const SurveyQuestion> questions, const std::function<void(const SurveyAnswer&)>& take);

std::string to_json(const SurveyQuestion& question);
std::string answer_as_json(std::string_view question);
SurveyAnswer survey_answer_from_json(std::string_view text);

}  // namespace annflim
