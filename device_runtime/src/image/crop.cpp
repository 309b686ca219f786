#include "image/crop.h"

#include "error.h"
#include "model/model.h"

namespace scr {
namespace {

// A sample reads 2x2 pixels, so samples this far apart still read them all.
constexpr float kLargestSpacing = 2;
constexpr int kMaxSamples = 32;  // along each side of one of the crop's pixels
// Places are in fixed point. The furthest, 4096 steps of 1e7 pixels, then takes 60 bits.
constexpr int kPlaceBits = 24, kWeightBits = 8;
constexpr uint32_t kWholeWeight = 1 << kWeightBits;

Similarity crop_to_frame(const Picture& picture, const Point* points, int point_count,
                         const scr_crop_options& options) {
  const int count = options.anchor_count;
  if (!options.anchors || count < 2 || count > kMaxPoints)
    fail(SCR_ERROR_ARGUMENT, "a crop needs 2 to %d anchors, not %d", kMaxPoints, count);
  Point from[kMaxPoints], to[kMaxPoints];
  for (int i = 0; i < count; ++i) {
    const scr_anchor& anchor = options.anchors[i];
    if (!anchor.points || anchor.point_count < 1)
      fail(SCR_ERROR_ARGUMENT, "anchor %d has no points", i);
    Point sum{0, 0};
    for (int j = 0; j < anchor.point_count; ++j) {
      const int point = anchor.points[j];
      if (point < 0 || point >= point_count)
        fail(SCR_ERROR_ARGUMENT, "anchor %d names point %d of %d", i, point, point_count);
      sum = {sum.x + points[point].x, sum.y + points[point].y};
    }
    const auto members = static_cast<float>(anchor.point_count);
    from[i] = picture.exchange({sum.x / members, sum.y / members});
    to[i] = {anchor.at.x * static_cast<float>(options.width),
             anchor.at.y * static_cast<float>(options.height)};
  }
  const Similarity fit = fit_similarity(from, to, count).inverse();
  if (!(fit.scale() > 1e-4f && fit.scale() + distance(fit.shift, {0, 0}) < 1e7f))
    fail(SCR_ERROR_ARGUMENT, "the crop's anchors, or their points, coincide or are not finite");
  return fit;
}

struct Place {
  int64_t x, y;

  static Place of(double x, double y) {
    return {std::llround(x * (1 << kPlaceBits)), std::llround(y * (1 << kPlaceBits))};
  }
  Place plus(Place step, int times = 1) const { return {x + step.x * times, y + step.y * times}; }
};

// The two pixels on either side of a place, along one axis. Outside the frame is black.
struct Taps {
  Taps(int64_t place, int length, ptrdiff_t stride, bool is_even) {
    int64_t first = place >> kPlaceBits, second = first + 1;
    weights[1] =
        is_even ? kWholeWeight / 2 : (place >> (kPlaceBits - kWeightBits)) & (kWholeWeight - 1);
    weights[0] = kWholeWeight - weights[1];
    if (first < 0 || second >= length) {
      if (first < 0 || first >= length) first = weights[0] = 0;
      if (second < 0 || second >= length) second = weights[1] = 0;
    }
    offsets[0] = static_cast<ptrdiff_t>(first) * stride;
    offsets[1] = static_cast<ptrdiff_t>(second) * stride;
  }

  ptrdiff_t offsets[2];
  uint32_t weights[2];
};

// Adds each channel at a place, in 256ths of a level. None of the frame's strides is left as 0.
template <int kChannels, uint32_t kBlack>
inline void add_sample(const Frame& frame, Place at, bool is_even, uint32_t* sums) {
  const Taps x(at.x, frame.width, frame.pixel_stride, is_even);
  const Taps y(at.y, frame.height, frame.stride, is_even);
  for (int c = 0; c < kChannels; ++c) {
    const auto row = [&](int i) {
      const uint8_t* const start = frame.data + c * frame.channel_stride + y.offsets[i];
      return ((start[x.offsets[0]] - kBlack) * x.weights[0] +
              (start[x.offsets[1]] - kBlack) * x.weights[1]) *
             y.weights[i];
    };
    sums[c] += (row(0) + row(1) + kBlack * kWholeWeight * kWholeWeight) >> kWeightBits;
  }
}

template <int kChannels, uint32_t kBlack = 0>
void draw(Frame frame, const Similarity to_frame, int width, int height, int pixel_bytes,
          uint8_t* pixels) {
  frame.pixel_stride = frame.pixel_step();
  if (!frame.channel_stride) frame.channel_stride = 1;
  const int samples =
      std::clamp(static_cast<int>(std::ceil(to_frame.scale() / kLargestSpacing)), 1, kMaxSamples);
  const Point right{to_frame.a, to_frame.b}, down{-to_frame.b, to_frame.a};
  const Point centre = to_frame({static_cast<float>(width) / 2, static_cast<float>(height) / 2});
  const double reach =
      (std::fabs(right.x) + std::fabs(right.y)) * (std::max(width, height) / 2 + 2) + 4;
  frame.will_read(centre.x - reach, centre.y - reach, centre.x + reach, centre.y + reach);
  const double spacing = 1.0 / samples, inset = (spacing - 1) / 2;
  const Place next_column = Place::of(right.x, right.y), next_row = Place::of(down.x, down.y);
  const Place across = Place::of(right.x * spacing, right.y * spacing);
  const Place below = Place::of(down.x * spacing, down.y * spacing);
  const double rounding = 0.5 / kWholeWeight;
  const Place origin = Place::of(to_frame.shift.x + inset * (right.x + down.x) + rounding,
                                 to_frame.shift.y + inset * (right.y + down.y) + rounding);
  const uint64_t share = (uint64_t{1} << (32 - kWeightBits)) / (samples * samples);

  for (int y = 0; y < height; ++y) {
    Place at = origin.plus(next_row, y);
    for (int x = 0; x < width; ++x, at = at.plus(next_column)) {
      uint8_t* pixel = pixels + (y * width + x) * pixel_bytes;
      uint32_t sums[kChannels] = {};
      if (samples == 1) {
        add_sample<kChannels, kBlack>(frame, at, false, sums);
        for (const uint32_t sum : sums)
          *pixel++ = static_cast<uint8_t>((sum + kWholeWeight / 2) >> kWeightBits);
        continue;
      }
      // Even weights cancel stripes one pixel wide, which blends two pixels apart would keep.
      for (int j = 0; j < samples; ++j) {
        for (int i = 0; i < samples; ++i)
          add_sample<kChannels, kBlack>(frame, at.plus(below, j).plus(across, i), true, sums);
      }
      for (const uint32_t sum : sums)
        *pixel++ = static_cast<uint8_t>((sum * share + (uint64_t{1} << 31)) >> 32);
    }
  }
}

void check_room(int width, int height, int channels, size_t size) {
  if (std::min(width, height) < 1 || std::max(width, height) > SCR_MAX_CROP_SIDE) {
    fail(SCR_ERROR_ARGUMENT, "the crop is %dx%d; each side must be from 1 to %d pixels", width,
         height, SCR_MAX_CROP_SIDE);
  }
  if (size < static_cast<size_t>(width) * height * channels) {
    fail(SCR_ERROR_ARGUMENT, "%zu bytes are too few for a %dx%d crop of %d channels", size, width,
         height, channels);
  }
}

// U and V as the two channels of a frame of half the size. The image's luma has been checked.
Frame chroma_of(const scr_image& image, const Frame& luma) {
  if (image.format < SCR_FORMAT_YUYV || luma.pixel_stride || image.row_stride < 0)
    fail(SCR_ERROR_ARGUMENT, "a crop in colour needs packed YUV, with its top row first");
  const int width = (image.width + 1) / 2, height = (image.height + 1) / 2;
  // No rows are further apart than the buffer is long, so nothing here overflows.
  const int64_t row = std::min<uint64_t>(image.row_stride, image.size), planes = row * image.height;
  struct {
    int64_t u, v, row, pixel;
  } at{planes, planes + 1, row, 2};
  if (image.format == SCR_FORMAT_YUYV) at = {1, 3, 2 * row, 4};
  if (image.format == SCR_FORMAT_NV21) std::swap(at.u, at.v);
  if (image.format == SCR_FORMAT_I420)
    at = {planes, planes + (row + 1) / 2 * height, (row + 1) / 2, 1};
  const intmax_t needed = std::max(at.u, at.v) + (height - 1) * at.row + (width - 1) * at.pixel + 1;
  if (static_cast<uintmax_t>(needed) > image.size)
    fail(SCR_ERROR_ARGUMENT, "%zu bytes are too few: with its chroma the image takes %jd",
         image.size, needed);
  const auto bytes = [](int64_t count) { return static_cast<ptrdiff_t>(count); };
  const int64_t first = at.u + (image.mirrored ? (height - 1) * at.row : 0);
  return {image.data + first,
          width,
          height,
          bytes(image.mirrored ? -at.row : at.row),
          2,
          0,
          bytes(at.pixel),
          bytes(at.v - at.u)};
}

// In place, by ITU-R BT.601 in 1024ths.
void yuv_to_bgr(uint8_t* pixels, size_t count, bool is_full_range) {
  struct Factors {
    int black, luma, blue_u, green_u, green_v, red_v;
  };
  const Factors k = is_full_range ? Factors{0, 1024, 1815, 352, 731, 1436}
                                  : Factors{16, 1192, 2066, 401, 832, 1634};
  const auto level = [](int sum) {
    return static_cast<uint8_t>(std::clamp((sum + 512) >> 10, 0, 255));
  };
  for (uint8_t* pixel = pixels; pixel != pixels + 3 * count; pixel += 3) {
    const int y = std::max(pixel[0] - k.black, 0) * k.luma, u = pixel[1] - 128, v = pixel[2] - 128;
    pixel[0] = level(y + k.blue_u * u);
    pixel[1] = level(y - k.green_u * u - k.green_v * v);
    pixel[2] = level(y + k.red_v * v);
  }
}

}  // namespace

void crop(const Picture& picture, const Point* points, int point_count,
          const scr_crop_options& options, uint8_t* pixels, size_t size) {
  const Frame& frame = picture.frame();
  const int channels = frame.luma_weights ? frame.pixel_bytes : 1;
  check_room(options.width, options.height, channels, size);
  const Similarity to_frame = crop_to_frame(picture, points, point_count, options);
  (channels == 1   ? draw<1>
   : channels == 3 ? draw<3>
                   : draw<4>)(frame, to_frame, options.width, options.height, channels, pixels);
}

void crop_yuv(const scr_image& image, bool is_full_range, const Point* points, int point_count,
              const scr_crop_options& options, uint8_t* pixels, size_t size) {
  const Picture picture(image);
  const Frame chroma = chroma_of(image, picture.frame());
  const int width = options.width, height = options.height;
  check_room(width, height, 3, size);
  const Similarity to_frame = crop_to_frame(picture, points, point_count, options);
  constexpr Similarity kToChroma{0.5f, 0, {-0.25f, -0.25f}};
  draw<1>(picture.frame(), to_frame, width, height, 3, pixels);
  draw<2, 128>(chroma, kToChroma.after(to_frame), width, height, 3, pixels + 1);
  yuv_to_bgr(pixels, static_cast<size_t>(width) * height, is_full_range);
}

}  // namespace scr
