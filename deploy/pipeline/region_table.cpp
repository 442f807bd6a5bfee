#include "deploy/pipeline/region_table.h"

#include <map>

#include "deploy/core/statistics.h"
#include "deploy/io/text/csv_writer.h"

namespace annflim {
namespace {

struct Region {
  std::vector<float> decay;
  Moments x, y;
  std::vector<Moments> maps;
};

std::map<uint32_t, Region> gather_regions(const PreparedImage& image, const Maps& maps) {
  const PixelLabels labels = image.labels();
  std::map<uint32_t, Region> regions;
  image.data.cube->for_each_band([&](IndexRange rows, CountsView counts) {
    for (size_t index = 0, pixel = rows.begin * maps.width(); index < counts.pixels; ++index, ++pixel) {
      if (labels.regions[pixel] == 0 || (labels.mask != nullptr && labels.mask[pixel] == 0)) continue;
      Region& region = regions[labels.regions[pixel]];
      require_memory(4.0 * static_cast<double>(regions.size() * counts.bins), "so many regions");
      region.decay.resize(counts.bins);
      region.maps.resize(maps.outputs().size());
      counts.slice(index, 1).visit([&](const auto* samples) {
        std::transform(samples, samples + counts.bins, region.decay.begin(), region.decay.begin(), std::plus<float>());
      });
      const size_t row = pixel / maps.width();
      region.x.add(static_cast<double>(pixel % maps.width()));
      region.y.add(static_cast<double>(row));
      for (size_t k = 0; k < region.maps.size(); ++k) region.maps[k].add(maps.value(maps.outputs()[k].quantity)[pixel]);
    }
  });
  return regions;
}

}  // namespace

std::string region_table(const PreparedImage& image, const Maps& maps, ThreadPool& pool) {
  const AnalysisPlan& plan = image.plan;
  const std::map<uint32_t, Region> regions = gather_regions(image, maps);
  std::vector<float> decays;
  for (const auto& [label, region] : regions) decays.insert(decays.end(), region.decay.begin(), region.decay.end());
  const Maps pooled = fit_all(DecayFitter(plan.instrument, {.bounds = plan.pooled_bounds, .exact = true}),
                              plan.instrument.window, CountsView::of(decays, plan.instrument.axis.bins), pool);

  CsvWriter table;
  for (const char* heading : {"region", "pixels", "x", "y", "photons", "pooled_status"}) table.text(heading);
  for (const Output& output : pooled.outputs())
    table.text(fmt::format("pooled_{}", name_of(output.quantity)))
        .text(fmt::format("pooled_{}_sigma", name_of(output.quantity)));
  table.text("fitted_pixels");
  for (const Output& output : maps.outputs())
    table.text(fmt::format("mean_{}", name_of(output.quantity))).text(fmt::format("sd_{}", name_of(output.quantity)));
  table.end_row();
  size_t row = 0;
  for (const auto& [label, region] : regions) {
    table.number(label).number(static_cast<double>(region.x.count())).number(region.x.mean()).number(region.y.mean());
    table.number(pooled.value(Quantity::kPhotons)[row]).number(pooled.status()[row]);
    for (const Output& output : pooled.outputs())
      table.number(pooled.value(output.quantity)[row]).number(pooled.sigma(output.quantity)[row]);
    table.number(static_cast<double>(region.maps[0].count()));
    for (const Moments& moments : region.maps) table.number(moments.mean()).number(moments.deviation());
    table.end_row();
    ++row;
  }
  return table.csv();
}

}  // namespace annflim
