// From the caller's pixels to ours. Nothing here reads a byte that belongs to no pixel.

template <int PixelBytes>
inline U8 load_grey(const uint8_t* pixels, uint32_t weights) {
  if constexpr (PixelBytes == 1) {
    return load(pixels);
  } else {
    return load_luma<PixelBytes>(pixels, weights);
  }
}

// Converts the same run of columns of any of a frame's rows.
template <int PixelBytes>
class RowReader {
 public:
  // Rows will be read `row_step` apart, as far as `last_row`.
  RowReader(const Frame& frame, int first_column, int count, int row_step, int64_t last_row)
      : frame_(frame),
        column_(frame.data + first_column * frame.pixel_step()),
        count_(count),
        rows_ahead_(int64_t{row_step} * (1 + kBytesAhead / (count * PixelBytes + 64))),
        last_row_(std::clamp<int64_t>(last_row, 0, frame.height - 1)) {}

  SCR_INLINE void read(int64_t wanted_row, uint8_t* out) const {
    const int64_t row = std::clamp<int64_t>(wanted_row, 0, last_row_);
    const uint8_t* const pixels = column_ + row * frame_.stride;
    if (frame_.pixel_stride || count_ < kVectorBytes) return gather(pixels, out);
    const uint8_t* const coming = column_ + std::min(row + rows_ahead_, last_row_) * frame_.stride;
    ptrdiff_t x = 0;
    for (; x < (count_ & -64); x += 64) {
      fetch_64(coming + x * PixelBytes);
      U8 grey[64 / kVectorBytes];
#pragma GCC unroll 4
      for (int i = 0; i < 64 / kVectorBytes; ++i) grey[i] = convert(pixels, x + i * kVectorBytes);
#pragma GCC unroll 4
      for (int i = 0; i < 64 / kVectorBytes; ++i) store(grey[i], out + x + i * kVectorBytes);
    }
    const ptrdiff_t last = count_ - kVectorBytes;
    for (; x < last; x += kVectorBytes) store(convert(pixels, x), out + x);
    store(convert(pixels, last), out + last);
    fetch_64(coming + std::max<ptrdiff_t>(count_ - 64, 0) * PixelBytes);
    __builtin_prefetch(coming + count_ * PixelBytes - 1);
  }

 private:
  // A frame is rarely in the cache, and its rows are too short for the processor to see coming.
  static constexpr int kBytesAhead = 8192;

  SCR_INLINE static void fetch_64(const uint8_t* pixels) {
    for (int line = 0; line < PixelBytes; ++line) __builtin_prefetch(pixels + 64 * line);
  }

  SCR_INLINE U8 convert(const uint8_t* pixels, ptrdiff_t x) const {
    return load_grey<PixelBytes>(pixels + x * PixelBytes, frame_.luma_weights);
  }

  // For pixels that are not packed, or too few for a vector.
  __attribute__((noinline)) void gather(const uint8_t* pixels, uint8_t* out) const {
    const ptrdiff_t channel_stride = frame_.pixel_stride ? frame_.channel_stride : 1;
    uint8_t packed[kVectorBytes * PixelBytes] = {};
    for (ptrdiff_t first = 0; first < count_; first += kVectorBytes) {
      for (ptrdiff_t x = 0; x < std::min<ptrdiff_t>(kVectorBytes, count_ - first); ++x) {
        for (int c = 0; c < PixelBytes; ++c)
          packed[x * PixelBytes + c] =
              pixels[(first + x) * frame_.pixel_step() + c * channel_stride];
      }
      store(load_grey<PixelBytes>(packed, frame_.luma_weights), out + first);
    }
  }

  Frame frame_;
  const uint8_t* column_;
  ptrdiff_t count_;
  int64_t rows_ahead_, last_row_;
};

// The last halving writes to `out`, and the others in place.
inline void shorten_row(uint8_t* line, int count, int halvings, uint8_t* out) {
  for (; halvings > 0; --halvings) {
    if (count % 2) line[count] = line[count - 1];
    count = (count + 1) / 2;
    uint8_t* const to = halvings == 1 ? out : line;
    for (int x = 0; x < count; x += kVectorBytes)
      store(average_neighbours(load(line + 2 * x), load(line + 2 * x + kVectorBytes)), to + x);
  }
}

template <int PixelBytes>
void copy_rows(const Frame& frame, const Region region, uint8_t* line, const Plane patch) {
  const int halvings = region.shrinking.halvings, rows = region.shrinking.rows;
  const int pixel = region.shrinking.pixel(), height = frame.height;
  const int upper = region.shrinking.row(0), lower = region.shrinking.row(rows - 1);
  // The columns that lie inside the frame; or the nearest one, if none does.
  const int last_column = (frame.width - 1) >> halvings;
  const int first = std::clamp(region.left, 0, last_column);
  const int inside = std::clamp(region.left + region.width - 1, 0, last_column) + 1 - first;
  const int before = std::clamp(first - region.left, 0, region.width - 1);
  const int after = region.width - before - inside;
  const int count = std::min((first + inside) * pixel, frame.width) - first * pixel;
  const int64_t top = int64_t{region.top} * pixel;
  const RowReader<PixelBytes> reader(frame, first * pixel, count, pixel,
                                     top + int64_t{region.height} * pixel - 1);

  // The rows that lie inside the frame, and one on either side, which those further out repeat.
  const int first_row = std::clamp(-region.top - 1, 0, region.height - 1);
  const int end_row =
      std::clamp(((height - 1) >> halvings) + 2 - region.top, first_row + 1, region.height);
  const auto each_row = [&](auto read) SCR_INLINE {
    for (int y = first_row; y < end_row; ++y) {
      uint8_t* const out = patch.row(y) + before;
      read(top + int64_t{y} * pixel, out);
      // These spill into the padding between rows.
      const U8 left = splat(out[0]), right = splat(out[inside - 1]);
      for (ptrdiff_t x = 0; x < before; x += kVectorBytes) store(left, out - x - kVectorBytes);
      for (ptrdiff_t x = 0; x < after; x += kVectorBytes) store(right, out + inside + x);
    }
  };
  if (halvings == 0) {
    each_row([&](int64_t row, uint8_t* out) SCR_INLINE { reader.read(row, out); });
  } else {
    each_row([&](int64_t row, uint8_t* out) SCR_INLINE {
      uint8_t* const other = line + kLineBytes;
      for (int i = 0; i < rows; ++i) reader.read(row + (i ? lower : upper), i ? other : line);
      for (int x = 0; rows > 1 && x < count; x += kVectorBytes)
        store(average(load(line + x), load(other + x)), line + x);
      shorten_row(line, count, halvings, out);
    });
  }
  for (int y = 0; y < first_row; ++y) std::memcpy(patch.row(y), patch.row(first_row), region.width);
  for (int y = end_row; y < region.height; ++y)
    std::memcpy(patch.row(y), patch.row(end_row - 1), region.width);
}

void copy_as_grey(const Frame& frame, const Region& region, uint8_t* line, const Plane& patch) {
  constexpr decltype(&copy_rows<1>) kByPixelBytes[] = {copy_rows<1>, copy_rows<2>, copy_rows<3>,
                                                       copy_rows<4>};
  kByPixelBytes[frame.pixel_bytes - 1](frame, region, line, patch);
}
