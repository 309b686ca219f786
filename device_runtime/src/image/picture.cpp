#include "image/picture.h"

#include <cmath>
#include <iterator>

#include "error.h"

namespace scr {
namespace {

struct Layout {
  int pixel_bytes;
  uint32_t luma_weights;
};

// ITU-R BT.601 in 128ths.
constexpr uint32_t kRed = 38, kGreen = 75, kBlue = 15;
constexpr uint32_t kBlueFirst = kBlue | kGreen << 8 | kRed << 16;
constexpr uint32_t kRedFirst = kRed | kGreen << 8 | kBlue << 16;

// Indexed by scr_format.
constexpr Layout kLayouts[] = {{1, 0},          {3, kBlueFirst}, {3, kRedFirst},
                               {4, kBlueFirst}, {4, kRedFirst},  {2, 0},
                               {1, 0},          {1, 0},          {1, 0}};

constexpr float kMaxCoordinate = 1e6f;

// Far past any real buffer, and small enough that no product of strides and sizes overflows.
constexpr int64_t kMaxStride = int64_t{1} << 40;

int64_t magnitude(ptrdiff_t stride) {
  return std::abs(std::clamp<int64_t>(stride, -kMaxStride, kMaxStride));
}

Frame checked_frame(const scr_image& image) {
  if (image.format < 0 || image.format >= static_cast<int>(std::size(kLayouts))) {
    fail(SCR_ERROR_ARGUMENT, "image format %d is unknown", image.format);
  }
  if (image.width < 1 || image.height < 1 || image.width > SCR_MAX_IMAGE_SIDE ||
      image.height > SCR_MAX_IMAGE_SIDE) {
    fail(SCR_ERROR_ARGUMENT, "the image is %dx%d; each side must be from 1 to %d pixels",
         image.width, image.height, SCR_MAX_IMAGE_SIDE);
  }
  if (!image.data) fail(SCR_ERROR_ARGUMENT, "the image's data is NULL");

  const Layout layout = kLayouts[image.format];
  Frame frame{image.data,       image.width,        image.height,
              image.row_stride, layout.pixel_bytes, layout.luma_weights};
  const ptrdiff_t pixel_stride = image.pixel_stride ? image.pixel_stride : layout.pixel_bytes;
  const ptrdiff_t channel_stride =
      image.channel_stride && layout.pixel_bytes > 1 ? image.channel_stride : 1;
  const int64_t row_bytes = (image.width - 1) * magnitude(pixel_stride) +
                            (layout.pixel_bytes - 1) * magnitude(channel_stride) + 1;
  if (pixel_stride != layout.pixel_bytes || channel_stride != 1) {
    frame.pixel_stride = pixel_stride;
    frame.channel_stride = channel_stride;
  }
  if (!image.pixel_stride && magnitude(image.row_stride) < row_bytes) {
    fail(SCR_ERROR_ARGUMENT, "the row stride is %td bytes, but a row of %d pixels takes %jd",
         image.row_stride, image.width, static_cast<intmax_t>(row_bytes));
  }
  const intmax_t needed = (image.height - 1) * magnitude(image.row_stride) + row_bytes;
  if (static_cast<uintmax_t>(needed) > image.size) {
    fail(SCR_ERROR_ARGUMENT,
         "%zu bytes are too few: a %dx%d image with a row stride of %td takes %jd", image.size,
         image.width, image.height, image.row_stride, needed);
  }
  return frame;
}

}  // namespace

Picture::Picture(const scr_image& image)
    : frame_(checked_frame(image)), is_flipped_(image.mirrored) {
  if (image.rotation < 0 || image.rotation > 270 || image.rotation % 90) {
    fail(SCR_ERROR_ARGUMENT, "the rotation is %d, not 0, 90, 180 or 270", image.rotation);
  }
  if (is_flipped_) {
    frame_.data += (frame_.height - 1) * frame_.stride;
    frame_.stride = frame_.height > 1 ? -frame_.stride : 0;
  }
  const auto right = static_cast<float>(frame_.width - 1),
             bottom = static_cast<float>(frame_.height - 1);
  const Similarity by_quarter_turns[] = {
      {1, 0, {0, 0}}, {0, -1, {0, bottom}}, {-1, 0, {right, bottom}}, {0, 1, {right, 0}}};
  upright_to_frame_ =
      by_quarter_turns[(is_flipped_ ? 540 - image.rotation : image.rotation) / 90 % 4];
}

bool Picture::has_same_geometry(const Picture& other) const {
  return frame_.width == other.frame_.width && frame_.height == other.frame_.height &&
         is_flipped_ == other.is_flipped_ && upright_to_frame_.a == other.upright_to_frame_.a &&
         upright_to_frame_.b == other.upright_to_frame_.b;
}

void Picture::check(const scr_box& box) const {
  const auto refuse = [&](const char* cause) {
    fail(SCR_ERROR_ARGUMENT, "the box (%g, %g, %g, %g) %s", box.left, box.top, box.right,
         box.bottom, cause);
  };
  for (const float edge : {box.left, box.top, box.right, box.bottom}) {
    if (!(std::fabs(edge) <= kMaxCoordinate)) refuse("must be finite and within a million pixels");
  }
  if (box.right <= box.left || box.bottom <= box.top) {
    refuse("is empty: a box is (left, top, right, bottom), not (x, y, width, height)");
  }
  if (box.right - box.left <= 1 || box.bottom - box.top <= 1) {
    refuse("covers one pixel or less: a box is in pixels, not in fractions of the image");
  }
  if (box.right < 0 || box.bottom < 0 || box.left > static_cast<float>(frame_.width - 1) ||
      box.top > static_cast<float>(frame_.height - 1)) {
    refuse("lies wholly outside the image");
  }
}

Similarity Picture::pose_of(const scr_box& box, float roll_degrees) const {
  check(box);
  if (!std::isfinite(roll_degrees)) fail(SCR_ERROR_ARGUMENT, "the roll must be finite");
  // In double, so that libm's last bit is rounded away.
  const double radians = roll_degrees * 0.017453292519943295;
  const float side = std::sqrt((box.right - box.left) * (box.bottom - box.top));
  Similarity pose = upright_to_frame_.after({side * static_cast<float>(std::cos(radians)),
                                             side * static_cast<float>(std::sin(radians)),
                                             {0, 0}});
  pose.shift = exchange({(box.left + box.right) / 2, (box.top + box.bottom) / 2});
  return pose;
}

scr_box Picture::box_of(const Similarity& pose) const {
  const Point centre = exchange(pose.shift);
  const float half = pose.scale() / 2;
  return {centre.x - half, centre.y - half, centre.x + half, centre.y + half};
}

}  // namespace scr
