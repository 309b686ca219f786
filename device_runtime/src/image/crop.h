#pragma once

#include "image/picture.h"

namespace scr {

// As scr_crop describes. `points` are in the caller's coordinates.
void crop(const Picture& picture, const Point* points, int point_count,
          const scr_crop_options& options, uint8_t* pixels, size_t size);
void crop_yuv(const scr_image& image, bool is_full_range, const Point* points, int point_count,
              const scr_crop_options& options, uint8_t* pixels, size_t size);

}  // namespace scr
