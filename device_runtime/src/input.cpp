#include "input.h"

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
constexpr Layout kLayouts[] = {
    {1, 0}, {3, kBlueFirst}, {3, kRedFirst}, {4, kBlueFirst}, {4, kRedFirst}};

constexpr float kMaxCoordinate = 1e6f;

}  // namespace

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
  const size_t row_bytes = static_cast<size_t>(image.width * layout.pixel_bytes);
  if (image.row_stride < row_bytes) {
    fail(SCR_ERROR_ARGUMENT, "the row stride is %zu bytes, but a row of %d pixels takes %zu",
         image.row_stride, image.width, row_bytes);
  }
  if (image.size < row_bytes ||
      (image.size - row_bytes) / image.row_stride < static_cast<size_t>(image.height - 1)) {
    fail(SCR_ERROR_ARGUMENT, "%zu bytes are too few for a %dx%d image with a row stride of %zu",
         image.size, image.width, image.height, image.row_stride);
  }
  return {image.data,         image.width,
          image.height,       static_cast<ptrdiff_t>(image.row_stride),
          layout.pixel_bytes, layout.luma_weights};
}

void check_box(const scr_box& box, const Frame& frame) {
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
  if (box.right < 0 || box.bottom < 0 || box.left > static_cast<float>(frame.width - 1) ||
      box.top > static_cast<float>(frame.height - 1)) {
    refuse("lies wholly outside the image");
  }
}

Similarity box_pose(const scr_box& box, float roll_degrees) {
  if (!std::isfinite(roll_degrees)) fail(SCR_ERROR_ARGUMENT, "the roll must be finite");
  // In double, so that libm's last bit is rounded away.
  const double radians = roll_degrees * 0.017453292519943295;
  const float side = std::sqrt((box.right - box.left) * (box.bottom - box.top));
  return {side * static_cast<float>(std::cos(radians)),
          side * static_cast<float>(std::sin(radians)),
          {(box.left + box.right) / 2, (box.top + box.bottom) / 2}};
}

}  // namespace scr
