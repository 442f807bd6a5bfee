#pragma once

#include "deploy/calibrate/calibration.h"
#include "deploy/engine/source.h"
#include "deploy/study/resources.h"

// Which channel of an input is fitted, and with which calibration.
namespace annflim {

/// What a caller knows beforehand. Whatever is absent comes from the request and the input.
struct Context {
  std::string channel_name;
  std::optional<ChannelChoice> channel;
  std::shared_ptr<const Calibration> calibration;  ///< Of the batch, or of a donor's sample.
  std::optional<IndexRange> window;                ///< Of a sample whose donor has another IRF.
  std::vector<double> decay;                       ///< To calibrate on, where the input is a part of a larger image.
  std::optional<Options> donor_options;            ///< Where they are not the request's.
  double later_inputs = 0;                         ///< That will replace this one, or follow it in the same program.
  size_t frames_per_image = 0;                     ///< Where the images to come have other frames than the input.
  bool keeps_model = false;                        ///< Also for data beyond its training, as a test of the model must.
};

/// That of --calibration, else that of --model, else nothing.
std::optional<Calibration> stored_calibration(const Request& request, const std::string& channel_name,
                                              Resources& resources);

/// The context's channel, else the one that the request names, else the stored calibration's, else the brightest.
Source open_channel(const Input& input, const Request& request, const Context& context,
                    const std::optional<Calibration>& stored, Log& log);

}  // namespace annflim
