#include "deploy/live/watch.h"

#include <fstream>
#include <future>
#include <numeric>
#include <ranges>

#include "deploy/io/photon_cube.h"
#include "deploy/io/photons/stream_headers.h"
#include "deploy/io/photons/t3_frames.h"
#include "deploy/study/file_fit.h"
#include "synth/ptu_writer.h"
#include "tests/support/harness.h"
#include "tests/support/photons.h"
#include "tests/support/property.h"
#include "tests/support/sample_files.h"

namespace annflim::testing {
namespace {

constexpr size_t kSide = 4;
constexpr size_t kPixelPhotons = 400;

/// A scan of 4 x 4 pixels with a frame for each lifetime. It starts and stops within a frame.
std::string recording(const std::vector<double>& tau_ns) {
  std::mt19937_64 random(1);
  PtuEncoder encoder;
  uint64_t pulse = 0;
  const auto add_lines = [&](size_t lines, double lifetime_ns) {
    for (size_t y = 0; y < lines; ++y, pulse += 500) {
      encoder.marker(pulse, PtuEncoder::Marker::kLineStart);
      for (size_t x = 0; x < kSide; ++x, pulse += 100'000) {
        const std::vector<float> counts =
            Microscope().draw(DecayParameters::single(lifetime_ns), kPixelPhotons, random);
        for (uint32_t bin = 0; bin < counts.size(); ++bin) {
          for (int photon = 0; photon < static_cast<int>(counts[bin]); ++photon) encoder.photon(pulse + bin, bin);
        }
      }
      encoder.marker(pulse, PtuEncoder::Marker::kLineStop);
    }
    encoder.marker(pulse, PtuEncoder::Marker::kFrame);
  };
  add_lines(2, 5);
  for (const double lifetime_ns : tau_ns) add_lines(kSide, lifetime_ns);
  add_lines(1, 5);
  return ptu_header({.height = kSide, .width = kSide, .bin_width_ns = 12.5 / 256, .period_ns = 12.5}, 100'000, 0) +
         std::string(reinterpret_cast<const char*>(encoder.records().data()), 4 * encoder.records().size());
}

class Watching : public ::testing::Test {
 protected:
  Options flags(const std::map<std::string, std::string>& more) const {
    Options options;
    for (const auto& [name, value] : more) options.set(name, value);
    options.set("irf", folder.write_irf("irf.txt", Microscope().instrument()));
    options.set("method", "mle");
    options.set("components", "1");
    options.set("force", "true");
    options.set("output", folder / "live.h5");
    return options;
  }

  /// Writes the file in pieces that end at `cuts`, and lets the watch look between each two.
  std::vector<LiveImage> watch(const std::string& bytes, std::vector<size_t> cuts,
                               const std::map<std::string, std::string>& more) {
    std::filesystem::remove(folder / "scan.ptu");
    cuts.push_back(bytes.size());
    std::ranges::sort(cuts, std::greater());
    size_t written = 0;
    const auto write_more = [&] {
      if (cuts.empty()) return true;
      std::ofstream(folder / "scan.ptu", std::ios::binary | std::ios::app)
          << bytes.substr(written, cuts.back() - written);
      written = cuts.back();
      cuts.pop_back();
      return false;
    };
    std::vector<LiveImage> images;
    Watch(folder / "scan.ptu", flags(more), log)
        .run({[&](const LiveImage& image) { images.push_back(image); }, [](const LiveImage&) {}, write_more});
    return images;
  }

  Folder folder;
  Log log;
};

TEST_F(Watching, TheTotalIsFitsResultHoweverTheWritesAreSplit) {
  const std::string bytes = recording({1, 2, 3, 1, 2, 3});
  const std::map<std::string, std::string> settings{{"bin", "1"}, {"dead-time", "20"}};
  Resources resources(1);
  fit_file({folder.write("whole.ptu", bytes), folder / "whole.h5", flags(settings)}, false, resources, log);
  const Maps expected = ResultReader(folder / "whole.h5").read();
  for_all(
      [&] {
        const auto anywhere = rc::gen::resize(
            100, rc::gen::oneOf(rc::gen::inRange<size_t>(0, 1200), rc::gen::inRange<size_t>(0, bytes.size())));
        watch(bytes, *rc::gen::container<std::vector<size_t>>(30, anywhere),
              {{"total", "true"}, {"bin", "1"}, {"dead-time", "20"}});
        const ResultReader result(folder / "live.h5");
        RC_ASSERT(result.images() == 6U);
        RC_ASSERT(are_identical(result.read(5), expected));
      },
      8);
  EXPECT_THAT(log.notes(), ::testing::Contains(HasSubstr("2 partial frames")));
}

TEST_F(Watching, BinsEachImageAdaptivelyAsFitDoes) {
  const std::string bytes = recording({1, 2, 3});
  Resources resources(1);
  fit_file({folder.write("whole.ptu", bytes), folder / "whole.h5", flags({{"bin", "auto"}})}, false, resources, log);
  const std::vector<LiveImage> images = watch(bytes, {}, {{"total", "true"}, {"bin", "auto"}});
  EXPECT_NEAR(mean_of(images.front().fit->maps, Quantity::kTauMean), 1, 0.05);
  EXPECT_TRUE(are_identical(ResultReader(folder / "live.h5").read(2), ResultReader(folder / "whole.h5").read()));
}

TEST_F(Watching, FitsEachFrameARollingSumOrEachFewFrames) {
  const std::vector<double> tau_ns{1, 2, 3, 3, 1};
  const std::string bytes = recording(tau_ns);
  const auto photons_of = [](const std::vector<LiveImage>& images) {
    std::vector<double> frames;
    frames.reserve(images.size());
    for (const LiveImage& image : images)
      frames.push_back(mean_of(image.fit->maps, Quantity::kPhotons) / kPixelPhotons);
    return frames;
  };
  const std::vector<LiveImage> each = watch(bytes, {}, {{"shift", "0"}});
  ASSERT_EQ(each.size(), tau_ns.size());
  for (const LiveImage& image : each) {
    EXPECT_NEAR(mean_of(ResultReader(folder / "live.h5").read(image.index), Quantity::kTauMean), tau_ns[image.index],
                0.06 * tau_ns[image.index]);
  }
  const std::vector<LiveImage> rolling = watch(bytes, {}, {{"rolling", "2"}, {"shift", "0"}, {"window", "0:12.5"}});
  EXPECT_EQ(photons_of(rolling), (std::vector<double>{1, 2, 2, 2, 2}));
  EXPECT_NEAR(mean_of(rolling[3].fit->maps, Quantity::kTauMean), 3, 0.15);
  EXPECT_EQ(rolling[3].frames, (IndexRange{2, 4}));
  EXPECT_EQ(photons_of(watch(bytes, {}, {{"frames-per-image", "2"}, {"window", "0:12.5"}})),
            (std::vector<double>{2, 2}));
  EXPECT_EQ(watch(bytes, {}, {{"frames", "1:3"}}).back().frames, (IndexRange{2, 3}));
}

TEST_F(Watching, StaysWithItsDetectorWhenALowerOneBeginsToCount) {
  std::string bytes = recording({2, 2, 2, 2, 2, 2});
  // All photons move to the second detector, but for those of the last 4,000 records.
  const size_t late = bytes.size() - 4 * size_t{4000};
  InputFile whole(folder.write("whole.ptu", bytes));
  for (size_t top = read_ptu_header(whole).records_at + 3; top < late; top += 4) {
    if (static_cast<uint8_t>(bytes[top]) < 2) bytes[top] += 2;
  }
  const std::vector<LiveImage> images = watch(bytes, {late}, {{"window", "0:12.5"}});
  ASSERT_EQ(images.size(), 6);
  EXPECT_EQ(mean_of(images[4].fit->maps, Quantity::kPhotons), kPixelPhotons);
  EXPECT_LT(mean_of(images[5].fit->maps, Quantity::kPhotons), 0.8 * kPixelPhotons);
  EXPECT_THAT(log.warnings(), ::testing::Contains(HasSubstr("this channel as number 1")));
}

TEST_F(Watching, EndsWhenAnotherRecordingTakesTheFilesPlace) {
  const auto frames_until = [&](const std::function<void()>& replace) {
    size_t images = 0;
    bool is_replaced = false;
    const auto on_pause = [&](const LiveImage&) {
      if (!std::exchange(is_replaced, true)) replace();
    };
    Watch(folder.write("scan.ptu", recording({1, 2, 3, 1})), flags({{"idle", "60"}}), log)
        .run({[&](const LiveImage&) { ++images; }, on_pause, [] { return false; }});
    return images;
  };
  EXPECT_EQ(frames_until([&] { folder.write("scan.ptu", recording({3})); }), 4);
  EXPECT_THAT(log.warnings(), ::testing::Contains(HasSubstr("replaced by another recording")));
#ifndef _WIN32  // There, a file that is being read cannot be renamed.
  EXPECT_EQ(frames_until([&] {
              std::filesystem::rename(folder / "scan.ptu", folder / "old.ptu");
              folder.write("scan.ptu", recording({3, 3, 3, 3, 3, 3}));
            }),
            4);
  EXPECT_THAT(log.warnings(), ::testing::Contains(HasSubstr("has been moved")));
#endif
}

TEST_F(Watching, TakesAFoldersWholeFilesAndNamesTheOthers) {
  std::filesystem::create_directory(folder / "in");
  const auto write = [&](const std::string& name, double tau_ns, size_t width) {
    return folder.write_counts(name, {.height = 1, .width = width, .bins = 256},
                               Microscope().draw_many(DecayParameters::single(tau_ns), 20'000, width));
  };
  write("in/a.npy", 1, 2);
  const std::string late = read_bytes(write("in/b.npy", 2, 2));
  folder.write("in/b.npy", late.substr(0, 300));
  std::vector<double> found;
  std::atomic<bool> has_both = false;
  const auto on_image = [&](const LiveImage& image) {
    found.push_back(mean_of(image.fit->maps, Quantity::kTauMean));
    has_both = image.index > 0;
    if (has_both) return;
    folder.write("in/b.npy", late);
    write("in/c.npy", 3, 5);
    folder.write("in/d.npy", late.substr(0, 300));
  };
  Watch(folder / "in", flags({{"bin-width", "0.048828125"}, {"period", "12.5"}, {"shift", "0"}}), log)
      .run({on_image, [](const LiveImage&) {}, [&] { return has_both.load(); }});
  EXPECT_THAT(found, ::testing::Pointwise(::testing::DoubleNear(0.05), {1, 2}));
  EXPECT_THAT(log.warnings(),
              ::testing::IsSupersetOf({HasSubstr("c.npy has another size"), HasSubstr("d.npy is truncated")}));
}

TEST_F(Watching, WaitsForADecayAndTakesAFoldersFilesByTheirNumbers) {
  std::filesystem::create_directory(folder / "in");
  folder.write_counts("in/scan_1.npy", {.bins = 256}, std::vector<float>(256, 100));
  for (const int tau_ns : {2, 3})
    folder.write_counts(tau_ns == 2 ? "in/scan_2.npy" : "in/scan_10.npy", {.bins = 256},
                        Microscope().draw_many(DecayParameters::single(tau_ns), 50'000, 1));
  std::vector<LiveImage> images;
  Watch(folder / "in", flags({{"bin-width", "0.048828125"}, {"period", "12.5"}}), log)
      .run({[&](const LiveImage& image) { images.push_back(image); }, [](const LiveImage&) {}, [] { return true; }});
  ASSERT_EQ(images.size(), 3);
  EXPECT_NEAR(mean_of(images[1].fit->maps, Quantity::kTauMean), 2, 0.05);
  EXPECT_NEAR(mean_of(images[2].fit->maps, Quantity::kTauMean), 3, 0.1);
  EXPECT_THAT(images[2].summary.input, HasSubstr("scan_10"));
  EXPECT_NEAR(images[2].summary.shift_ns, 0, 0.01);
  // The flat file has 25,600, and the next about 50,000.
  EXPECT_THAT(log.notes(), ::testing::Contains(HasSubstr("calibrated on the first 7")));
}

TEST_F(Watching, RefusesWhatItCannotFollowAndWritesNothing) {
  EXPECT_THAT(run(folder, "watch a.ptu --irf typo.sdt").err, HasSubstr("typo.sdt does not exist"));
  EXPECT_THAT(run(folder, "watch cells.sdt").err, HasSubstr("neither a .ptu or .spc file nor a folder"));
  EXPECT_THAT(run(folder, "watch a.ptu --total --rolling 3").err, HasSubstr("--total does not go with --rolling"));
  folder.write("point.ptu", ptu({0}, {{"Measurement_SubMode", 1}}));
  EXPECT_THAT(run(folder, "watch point.ptu -o a.h5").err, HasSubstr("point measurement"));
  folder.write("text.ptu", std::string(100, 'x'));
  EXPECT_THAT(run(folder, "watch text.ptu -o a.h5").err, HasSubstr("signature"));
  folder.write("dark.ptu", ptu({}));
  EXPECT_THAT(run(folder, "watch dark.ptu --idle 0.1 -o a.h5").err, HasSubstr("no frame with photons"));
  EXPECT_THAT(folder.names(), ::testing::ElementsAre("dark.ptu", "point.ptu", "text.ptu"));
}

TEST(T3Frames, AFrameIsReadyWithItsLastLine) {
  const Folder folder;
  InputFile file(folder.write("a.ptu", ptu({})));
  T3Frames frames(read_ptu_header(file), 1000, "a.ptu");
  // Less the photon in the last flyback.
  const std::vector<uint32_t> records = scan({kCorner}, T3Layout::kGeneric);
  frames.push(std::span(records).first(records.size() - 2));
  EXPECT_FALSE(frames.take());
  frames.push(std::span(records).subspan(records.size() - 2, 1));
  const CubeInfo info = frames.info();
  PhotonFrame frame = frames.take().value_or(PhotonFrame());
  EXPECT_EQ(frame.by_detector.size(), 1);
  const auto cube = cube_of(info, std::make_shared<PhotonList>(frame.take(0, info.height)));
  EXPECT_THAT(std::span(copy_of(*cube)->data<uint16_t>() + 8, 4), ::testing::ElementsAre(1, 5, 3, 2));
  EXPECT_EQ(cube->count_photons(), 11);
}

TEST(FrameSum, WidensPastSixteenBitsAndForgetsOldFrames) {
  FrameSum sum(2);
  ThreadPool pool(2);
  const CubeInfo info{.bins = 2};
  sum.add({info, {PhotonRow(40'000, 1)}}, pool);
  sum.add({info, {PhotonRow(30'000, 1)}}, pool);
  ASSERT_EQ(sum.info().type, SampleType::kUint32);
  EXPECT_EQ(static_cast<const uint32_t*>(std::get<const void*>(sum.counts()))[1], 70'000);
  sum.add({{.bins = 2, .type = SampleType::kFloat}, {{0}}, {{0.25}}}, pool);
  EXPECT_THAT(std::span(static_cast<const float*>(std::get<const void*>(sum.counts())), 2),
              ::testing::ElementsAre(0.25, 30'000));
}

TEST(FrameSum, HoldsTheLatestFramesAsAListOrAsHistograms) {
  for_all([] {
    const CubeInfo info{.height = 3, .width = 5, .bins = 50};
    const auto most_frames = *rc::gen::inRange<size_t>(0, 4);
    FrameSum sum(most_frames);
    ThreadPool pool(2);
    std::vector<std::vector<size_t>> frames;
    for (int count = 0; count < 6; ++count) {
      frames.push_back(*rc::gen::container<std::vector<size_t>>(
          *rc::gen::resize(100, rc::gen::inRange<size_t>(0, 110)) / (6 - count),
          rc::gen::resize(100, rc::gen::inRange<size_t>(0, 750))));
      Frame frame{info, PhotonList(3)};
      for (const size_t cell : frames.back())
        frame.photons[cell / 250].push_back(PhotonCode(50).of(cell / 50 % 5, cell % 50));
      sum.add(std::move(frame), pool);
      if (most_frames > 0 && frames.size() > most_frames) frames.erase(frames.begin());
      std::vector<uint16_t> expected(750);
      for (const size_t cell : frames | std::views::join) ++expected[cell];
      Log log;
      const auto found = copy_of(*BufferFile(sum.info(), sum.counts()).open({}, log));
      RC_ASSERT(std::ranges::equal(std::span(found->data<uint16_t>(), 750), expected));
    }
  });
}

TEST(ImageOutlet, ShowsImagesWhileTheDiskHangsAndLosesNone) {
  std::promise<void> disk;
  const std::shared_future<void> has_recovered = disk.get_future();
  std::vector<size_t> stored;
  std::promise<void> last_shown;
  ImageOutlet outlet(
      [&](const LiveImage& image) {
        has_recovered.wait();
        stored.push_back(image.index);
      },
      [&](const LiveImage& image) {
        if (image.index == 3) last_shown.set_value();
      },
      1U << 20U);
  const auto fit = std::make_shared<Result>(Result{.maps = Maps({}, 2, 2), .pooled = {Maps({}, 1, 1)}});
  for (size_t index = 0; index < 4; ++index) EXPECT_TRUE(outlet.add({.index = index, .fit = fit}));
  last_shown.get_future().wait();
  EXPECT_THAT(stored, ::testing::IsEmpty());
  disk.set_value();
  outlet.finish();
  EXPECT_THAT(stored, ::testing::ElementsAre(0, 1, 2, 3));
}

}  // namespace
}  // namespace annflim::testing
