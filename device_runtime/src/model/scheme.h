#pragma once

#include <vector>

#include "model/reader.h"

namespace scr {

constexpr int kMaxMeasures = 64, kMaxCropTemplates = 64;

// What a model's points mean. Names and lists of points stay in the file's bytes.
struct Scheme {
  std::vector<scr_part> points, groups, measures;
  std::vector<Point> measure_ranges;  // the least and the most, as x and y
  std::vector<std::vector<scr_anchor>> anchors;
  std::vector<scr_crop_template> crop_templates;
  // For each point, its x, y and z in the neutral shape times its say in a pose. They add up to 0.
  std::vector<float> pose_weights;
};

Scheme read_scheme(Reader section, int point_count);

}  // namespace scr
