// Checks on what a caller passes for one frame.
#pragma once

#include "geometry.h"
#include "pixels.h"
#include "scralign.h"

namespace scr {

Frame checked_frame(const scr_image& image);
void check_box(const scr_box& box, const Frame& frame);

// From the box frame to the image. An oblong box counts as the square of the same area.
Similarity box_pose(const scr_box& box, float roll_degrees);

}  // namespace scr
