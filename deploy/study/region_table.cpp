#include "deploy/study/region_table.h"

#include "deploy/engine/result.h"
#include "deploy/io/text/csv_writer.h"

namespace annflim {

void RegionTable::add_plane(Source& source, size_t plane, const Maps& maps) {
  const PixelLabels labels = source.labels(plane);
  if (labels.regions() == nullptr) return;
  const std::vector<uint8_t> outside = labels.outside();
  is_of_stack_ = source.is_stack();
  source.cube(plane).for_each_band([&](IndexRange rows, CountsView counts) {
    for (size_t index = 0, pixel = rows.begin * maps.width(); index < counts.pixels; ++index, ++pixel) {
      if (outside[pixel] != 0) continue;
      Region& region = regions_[labels.regions()[pixel]];
      require_memory(8.0 * static_cast<double>(regions_.size() * counts.bins), "so many regions");
      region.decay.resize(counts.bins);
      region.maps.resize(maps.outputs().size());
      counts.slice(index, 1).visit([&](const auto* samples) {
        std::transform(samples, samples + counts.bins, region.decay.begin(), region.decay.begin(), std::plus<double>());
      });
      const size_t row = pixel / maps.width();
      region.x.add(static_cast<double>(pixel % maps.width()));
      region.y.add(static_cast<double>(row));
      region.z.add(static_cast<double>(source.planes()[plane]));
      for (size_t k = 0; k < region.maps.size(); ++k) region.maps[k].add(maps.value(maps.outputs()[k].quantity)[pixel]);
    }
  });
}

std::string RegionTable::to_csv(const Plan& plan, ThreadPool& pool) const {
  std::vector<const Region*> in_order;
  in_order.reserve(regions_.size());
  for (const auto& [label, region] : regions_) in_order.push_back(&region);
  std::vector<std::unique_ptr<Result>> fits(regions_.size());
  pool.parallel_for(fits.size(), [&](size_t row, size_t /*worker*/) {
    const Region& region = *in_order[row];
    fits[row] = std::make_unique<Result>(Result::of(plan, Maps({}, 1, 1), region.decay, region.x.count()));
  });
  const std::vector<Quantity> estimates = plan.pooled.bounds.estimates();

  CsvWriter table;
  for (const char* heading : {"region", "pixels", "x", "y"}) table.text(heading);
  if (is_of_stack_) table.text("z");
  table.text("photons").text("pooled_status");
  for (const Quantity quantity : estimates)
    table.text(fmt::format("pooled_{}", name_of(quantity))).text(fmt::format("pooled_{}_sigma", name_of(quantity)));
  table.text("fitted_pixels");
  for (const Output& output : plan.outputs)
    table.text(fmt::format("mean_{}", name_of(output.quantity))).text(fmt::format("sd_{}", name_of(output.quantity)));
  for (const Quantity quantity : estimates) table.text(fmt::format("pooled_{}_total_sigma", name_of(quantity)));
  table.text("supported_components").end_row();
  size_t row = 0;
  for (const auto& [label, region] : regions_) {
    table.number(label).number(static_cast<double>(region.x.count())).number(region.x.mean()).number(region.y.mean());
    if (is_of_stack_) table.number(region.z.mean());
    const Result& fit = *fits[row++];
    table.number(fit.pooled.photons()).number(fit.pooled.maps.status()[0]);
    for (const Quantity quantity : estimates)
      table.number(fit.pooled.value(quantity)).number(fit.pooled.sigma(quantity));
    table.number(static_cast<double>(region.maps[0].count()));
    for (const Moments& moments : region.maps) table.number(moments.mean()).number(moments.deviation());
    for (const Quantity quantity : estimates) table.number(fit.budget[quantity].total());
    table.number(fit.supported_components).end_row();
  }
  return table.csv();
}

}  // namespace annflim
