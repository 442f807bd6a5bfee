#include "deploy/capi/boundary.h"
#include "deploy/capi/fitter.h"
#include "deploy/io/buffer_file.h"
#include "deploy/io/photons/stream_headers.h"
#include "deploy/io/photons/t3_frames.h"
#include "deploy/live/frame_sum.h"

namespace annflim {
namespace {

constexpr const char* kName = "the scan";

T3Header header_of(const annflim_scan& scan) {
  const ScanSetup setup{t3_layout_of(scan.record_type, kName),
                        scan.width,
                        scan.height,
                        marker_mask(scan.line_start),
                        marker_mask(scan.line_stop),
                        marker_mask(scan.frame),
                        scan.is_bidirectional != 0,
                        scan.sine_share};
  if (setup.line_start == 0 || setup.line_stop == 0 || scan.frame > 4 || scan.line_start == scan.line_stop ||
      scan.frame == scan.line_start || scan.frame == scan.line_stop)
    bad_call("the scan's markers are {}, {} and {}, but must be different numbers from 1 to 4", scan.line_start,
             scan.line_stop, scan.frame);
  if (!Interval{1e-5, 1e7}.contains(scan.bin_width_ns) || !Interval{scan.bin_width_ns, 1e9}.contains(scan.period_ns))
    bad_call("the scan has bins of {} ns and a period of {} ns, which is impossible", scan.bin_width_ns,
             scan.period_ns);
  if (!Interval{0, 1}.contains(scan.sine_share) || scan.detector >= 64)
    bad_call("the scan's sine_share must lie from 0 to 1, and its detector below 64");
  return {.scan = setup, .bin_width_ns = scan.bin_width_ns, .period_ns = scan.period_ns};
}

}  // namespace
}  // namespace annflim

struct annflim_stream {
  annflim_stream(std::shared_ptr<annflim::SharedFitter> shared, const annflim_scan& scan)
      : fitter(std::move(shared)),
        detector(scan.detector),
        frames(annflim::header_of(scan), fitter->memory_bytes(), annflim::kName),
        sum(scan.summed_frames) {
    frames.keep_only(scan.detector);
  }

  std::optional<annflim::Frame> next_frame() {
    const std::scoped_lock lock(frames_mutex);
    std::optional<annflim::PhotonFrame> photons = frames.take();
    if (!photons) return std::nullopt;
    return annflim::Frame{frames.info(), photons->take(detector, frames.info().height)};
  }

  std::shared_ptr<annflim::SharedFitter> fitter;
  size_t detector;
  std::mutex frames_mutex;
  annflim::T3Frames frames;
  std::mutex sum_mutex;
  annflim::FrameSum sum;
  annflim::ThreadPool caller_only{1};  ///< The fitter's threads may be at work for another stream.
};

using annflim::given;
using annflim::guarded;

annflim_code annflim_stream_create(annflim_fitter* fitter, const annflim_scan* scan, annflim_stream** stream) {
  return guarded([&] {
    *given(stream, "stream") = nullptr;
    *stream = new annflim_stream(given(fitter, "fitter")->shared, annflim::versioned(scan, "scan"));
  });
}

annflim_code annflim_stream_push(annflim_stream* stream, const uint32_t* records, size_t count) {
  return guarded([&] {
    const std::scoped_lock lock(given(stream, "stream")->frames_mutex);
    if (count > 0) stream->frames.push({given(records, "records"), count});
  });
}

annflim_code annflim_stream_finish(annflim_stream* stream) {
  return guarded([&] {
    const std::scoped_lock lock(given(stream, "stream")->frames_mutex);
    stream->frames.finish();
  });
}

annflim_code annflim_stream_take(annflim_stream* stream, const char* names, float* maps, uint8_t* status,
                                 size_t pixels) {
  bool has_frame = true;
  const annflim_code code = guarded([&] {
    const std::scoped_lock lock(given(stream, "stream")->sum_mutex);
    std::optional<annflim::Frame> frame = stream->next_frame();
    has_frame = frame.has_value();
    if (!frame) return;
    stream->sum.add(std::move(*frame), stream->caller_only);
    if (names != nullptr)
      stream->fitter->fit(std::make_shared<annflim::BufferFile>(stream->sum.info(), stream->sum.counts()),
                          {names, maps, status, pixels});
  });
  return has_frame ? code : ANNFLIM_NO_FRAME;
}

void annflim_stream_free(annflim_stream* stream) { delete stream; }
