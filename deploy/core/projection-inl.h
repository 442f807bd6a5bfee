// The kernel of a Projection. Included inside a Highway target's namespace, after the maths and <cstring>.

// Results lie as (column, pixel), for a block of kVectors vectors of pixels.
constexpr size_t kVectors = kLanes == 16 ? 4 : 3;
constexpr size_t kBlock = kVectors * kLanes;
static_assert(kBlock <= Projection::kMostBlockPixels);
using BlockRows = CountsInLanes<float, std::integral_constant<size_t, kBlock>>;

class Projector {
 public:
  Projector(const Projection& projection, Scratch& scratch)
      : projection_(projection),
        photons_(scratch.take<float>(kBlock)),
        projected_(scratch.take<float>(kColumns * kBlock)),
        histogram_(scratch.take<float>(projection.window.size())) {}

  /// The totals of the next block. Lanes past its last pixel repeat that.
  void set_photons(const float* photons, size_t count) {
    std::fill(std::copy_n(photons, count, photons_), photons_ + kBlock, photons[count - 1]);
  }
  const float* photons() const { return photons_; }

  void project(CountsView block, float* sums) {
    for (size_t first_column = 0; first_column < projection_.columns(); first_column += kColumns) {
      for (size_t first = 0; first < kBlock; first += kRows) project_rows(block, first, first_column / kColumns);
      for (size_t part = 0; part < kParts; ++part) {
        for (size_t first = 0; first < kBlock; first += kLanes) {
          turn_square(projected_ + first * kColumns + part * kLanes, first_column + part * kLanes, sums + first);
        }
      }
    }
  }

  /// The first kColumns sums as (pixel, column), with zeros for those that it lacks.
  void project_by_pixel(CountsView block, float* sums) {
    if (projection_.columns() == 0) return void(std::fill_n(sums, block.pixels * kColumns, 0.0F));
    float units[kColumns]{};
    std::copy_n(projection_.unit.begin(), std::min(kColumns, projection_.columns()), units);
    for (size_t first = 0; first < kBlock; first += kRows) project_rows(block, first, 0);
    for (size_t at = 0; at < block.pixels * kColumns; at += kLanes)
      store(load(projected_ + at) * load(units + at % kColumns), sums + at);
  }

 private:
  static constexpr size_t kColumns = Projection::kColumns;
  // While projecting, the lanes are columns. Eight sums in flight hide the latency of a multiply-add.
  static constexpr size_t kParts = kColumns / kLanes;
  static constexpr size_t kRows = kParts >= 4 ? 2 : 8 / kParts;

  using Sums = hn::Vec<hn::RebindToSigned<Floats>>;
  using Weights = hn::Vec<hn::Repartition<int16_t, Floats>>;

  /// Adds to each lane the products of two neighbouring counts with its two weights.
  static HWY_INLINE void add_pair(const uint16_t* counts, Weights weights, Sums& sums) {
    const hn::RebindToSigned<Floats> wide;
#if HWY_TARGET == HWY_AVX3_DL && HWY_COMPILER_GCC_ACTUAL
    // Given the intrinsic, gcc copies each sum twice a round and does not fold in the broadcast.
    asm("vpdpwssd %2%{1to16%}, %1, %0"
        : "+v"(sums.raw)
        : "v"(weights.raw), "m"(*reinterpret_cast<const uint16_t (*)[2]>(counts)));
    (void)wide;
#else
    int32_t both = 0;
    std::memcpy(&both, counts, sizeof(both));
    sums =
        hn::Add(sums, hn::WidenMulPairwiseAdd(wide, weights, hn::BitCast(hn::DFromV<Weights>(), hn::Set(wide, both))));
#endif
  }

  static HWY_INLINE void add_pairs(const uint16_t* const (&rows)[kRows], size_t bin, const int16_t* weights,
                                   Sums (&sums)[kRows][kParts]) {
    HWY_UNROLL(4)
    for (size_t part = 0; part < kParts; ++part) {
      const Weights loaded = hn::Load(hn::DFromV<Weights>(), weights + part * kLanes * 2);
      HWY_UNROLL(8)
      for (size_t row = 0; row < kRows; ++row) add_pair(rows[row] + bin, loaded, sums[row][part]);
    }
  }

  /// Two bins at a time, straight from the stored integers. Meanwhile it asks for the same rows of the next tile, at
  /// `ahead`, so that memory works while the core does.
  HWY_NOINLINE void project_integers(const uint16_t* const (&rows)[kRows], const uint16_t* ahead, size_t column_block,
                                     float* projected) const {
    const size_t bins = projection_.window.size();
    const int16_t* weights = projection_.integers + column_block * ((bins + 1) / 2) * kColumns * 2;
    Sums sums[kRows][kParts];
    HWY_UNROLL(8)
    for (auto& row : sums) {
      for (Sums& sum : row) sum = hn::Zero(hn::DFromV<Sums>());
    }
    size_t bin = 0;
    for (; bin + 4 <= bins; bin += 4, weights += kColumns * 4, ahead += 4 * kRows) {
      __builtin_prefetch(ahead, 0, 2);
      add_pairs(rows, bin, weights, sums);
      add_pairs(rows, bin + 2, weights + kColumns * 2, sums);
    }
    for (; bin < bins; bin += 2, weights += kColumns * 2) add_pairs(rows, std::min(bin, bins - 2), weights, sums);
    HWY_UNROLL(8)
    for (size_t row = 0; row < kRows; ++row) {
      for (size_t part = 0; part < kParts; ++part) {
        store(Lane(hn::ConvertTo(Floats(), sums[row][part])), projected + row * kColumns + part * kLanes);
      }
    }
  }

  template <size_t Rows>
  void project_floats(const float* const (&rows)[Rows], size_t column_block, float* projected) const {
    const size_t bins = projection_.window.size();
    const float* weights = projection_.floats + column_block * bins * kColumns;
    Lane sums[Rows][kParts];
    for (auto& row : sums) {
      for (Lane& sum : row) sum = 0;
    }
    for (size_t bin = 0; bin < bins; ++bin, weights += kColumns) {
      HWY_UNROLL(8)
      for (size_t row = 0; row < Rows; ++row) {
        for (size_t part = 0; part < kParts; ++part) {
          sums[row][part] = mul_add(load(weights + part * kLanes), rows[row][bin], sums[row][part]);
        }
      }
    }
    HWY_UNROLL(8)
    for (size_t row = 0; row < Rows; ++row) {
      for (size_t part = 0; part < kParts; ++part) store(sums[row][part], projected + row * kColumns + part * kLanes);
    }
  }

  template <class Sample>
  void point_at_rows(CountsView block, size_t first, const Sample* (&rows)[kRows]) const {
    for (size_t row = 0; row < kRows; ++row) {
      rows[row] = static_cast<const Sample*>(block.data) + std::min(first + row, block.pixels - 1) * block.bins +
                  projection_.window.begin;
    }
  }

  void project_rows(CountsView block, size_t first, size_t column_block) {
    float* projected = projected_ + first * kColumns;
    if (block.type == SampleType::kFloat) {
      const float* rows[kRows];
      point_at_rows(block, first, rows);
      if (projection_.floats != nullptr) return project_floats(rows, column_block, projected);
      for (size_t row = 0; row < kRows; ++row)
        std::memcpy(projected + row * kColumns, rows[row], kColumns * sizeof(float));
      return;
    }
    const uint16_t* rows[kRows];
    point_at_rows(block, first, rows);
    project_integers(rows, rows[0] + Projection::kTilePixels * block.bins, column_block, projected);
    for (size_t row = 0; row < kRows; ++row) {
      if (photons_[first + row] <= Projection::kMostIntegerPhotons) continue;
      std::copy_n(rows[row], projection_.window.size(), histogram_);
      project_floats<1>({histogram_}, column_block, projected + row * kColumns);
    }
  }

  HWY_INLINE void turn_square(const float* projected, size_t first_column, float* sums) const {
    Vector square[kLanes];
    HWY_UNROLL(16)
    for (size_t lane = 0; lane < kLanes; ++lane) square[lane] = load(projected + lane * kColumns).raw;
    transpose(square);
    HWY_UNROLL(16)
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t column = first_column + lane;
      if (column < projection_.columns()) store(Lane(square[lane]) * projection_.unit[column], sums + column * kBlock);
    }
  }

  const Projection& projection_;
  float* photons_;
  float* projected_;  // (pixel, column)
  float* histogram_;
};
