#include "image/crop.h"

#include "error.h"
#include "model/model.h"

namespace scr {
namespace {

// Up to this many of the frame's pixels for each of the crop's, blending four still reads them all.
constexpr float kLargestPlainStep = 2;
// From this many samples a side, each is simply the nearest pixel; and there are at most so many.
constexpr int kFewestNearestSamples = 4, kMaxSamples = 64;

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

template <int kChannels>
class PixelSum {
 public:
  explicit PixelSum(const Frame& frame)
      : frame_(frame), channel_step_(frame.channel_stride ? frame.channel_stride : 1) {}

  // Outside the frame is black.
  void add(int x, int y, float weight) {
    if (x < 0 || y < 0 || x >= frame_.width || y >= frame_.height) return;
    const uint8_t* const pixel = frame_.data + y * frame_.stride + x * frame_.pixel_step();
    for (int c = 0; c < kChannels; ++c) sums_[c] += weight * pixel[c * channel_step_];
  }

  bool is_near_the_frame(Point at) const {
    return at.x > -1 && at.y > -1 && at.x < static_cast<float>(frame_.width) &&
           at.y < static_cast<float>(frame_.height);
  }

  // Truncation is the floor of these coordinates plus one.
  void add_nearest(Point at) {
    add(static_cast<int>(at.x + 1.5f) - 1, static_cast<int>(at.y + 1.5f) - 1, 1);
  }

  void add_blend(Point at) {
    const int x = static_cast<int>(at.x + 1) - 1, y = static_cast<int>(at.y + 1) - 1;
    const float right = at.x - static_cast<float>(x), down = at.y - static_cast<float>(y);
    add(x, y, (1 - right) * (1 - down));
    add(x + 1, y, right * (1 - down));
    add(x, y + 1, (1 - right) * down);
    add(x + 1, y + 1, right * down);
  }

  void write(float share, uint8_t* pixel) const {
    for (int c = 0; c < kChannels; ++c) pixel[c] = static_cast<uint8_t>(sums_[c] * share + 0.5f);
  }

 private:
  const Frame& frame_;
  ptrdiff_t channel_step_;
  float sums_[kChannels] = {};
};

template <int kChannels>
void draw(const Frame frame, const Similarity to_frame, int width, int height, uint8_t* pixel) {
  const float step = to_frame.scale();
  const int samples =
      step <= kLargestPlainStep ? 1 : std::min(kMaxSamples, static_cast<int>(std::ceil(step)));
  const float spacing = 1 / static_cast<float>(samples);
  const auto place = [&](int whole, int sample) {
    return static_cast<float>(whole) + ((static_cast<float>(sample) + 0.5f) * spacing - 0.5f);
  };
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x, pixel += kChannels) {
      PixelSum<kChannels> sum(frame);
      for (int j = 0; j < samples; ++j) {
        for (int i = 0; i < samples; ++i) {
          const Point at = to_frame({place(x, i), place(y, j)});
          if (!sum.is_near_the_frame(at)) continue;
          samples < kFewestNearestSamples ? sum.add_blend(at) : sum.add_nearest(at);
        }
      }
      sum.write(spacing * spacing, pixel);
    }
  }
}

}  // namespace

void crop(const Picture& picture, const Point* points, int point_count,
          const scr_crop_options& options, uint8_t* pixels, size_t size) {
  const int width = options.width, height = options.height;
  if (std::min(width, height) < 1 || std::max(width, height) > SCR_MAX_CROP_SIDE) {
    fail(SCR_ERROR_ARGUMENT, "the crop is %dx%d; each side must be from 1 to %d pixels", width,
         height, SCR_MAX_CROP_SIDE);
  }
  const Frame& frame = picture.frame();
  const int channels = frame.luma_weights ? frame.pixel_bytes : 1;
  if (size < static_cast<size_t>(width) * height * channels) {
    fail(SCR_ERROR_ARGUMENT, "%zu bytes are too few for a %dx%d crop of %d channels", size, width,
         height, channels);
  }
  const Similarity to_frame = crop_to_frame(picture, points, point_count, options);
  (channels == 1   ? draw<1>
   : channels == 3 ? draw<3>
                   : draw<4>)(frame, to_frame, width, height, pixels);
}

}  // namespace scr
