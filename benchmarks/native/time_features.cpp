// Prints the mean CPU us of each feature on a clip, as benchmarks/features.py does from Python.
// Usage: time_features MODEL FRAMES CALLS
#include <cstdlib>
#include <ctime>

#include "frames.h"

namespace {

constexpr int kCropSide = 112;

void check(scr_status status) {
  if (status) std::puts(scr_last_error()), std::exit(1);
}

// The first of two rounds warms up, and lets a tracker find its faces.
template <typename Feature>
double mean_us(const std::vector<BoxedFrame>& frames, int calls, Feature feature) {
  std::clock_t began = 0;
  for (int call = 0; call < 2 * calls; ++call) {
    if (call == calls) began = std::clock();
    feature(frames[call % frames.size()].image(), call);
  }
  return 1e6 * (std::clock() - began) / CLOCKS_PER_SEC / calls;
}

}  // namespace

int main(int, char** arguments) {
  const std::vector<BoxedFrame> frames = read_frames(arguments[2]);
  const int calls = std::atoi(arguments[3]);
  scr_model* model;
  scr_aligner* aligner;
  scr_tracker* tracker;
  scr_scheme scheme{sizeof scheme};
  check(scr_model_load_file(arguments[1], &model));
  check(scr_aligner_create(model, &aligner));
  check(scr_tracker_create(model, nullptr, &tracker));
  check(scr_model_scheme(model, &scheme));

  int32_t count = 0;
  scr_face face{sizeof face};
  const scr_image first = frames[0].image();
  check(scr_find(aligner, &first, nullptr, &count));
  std::vector<scr_box> boxes;
  std::vector<std::vector<scr_point>> shapes;
  for (int32_t i = 0; i < count; ++i) {
    check(scr_aligner_face(aligner, i, &face));
    boxes.push_back(face.box);
    shapes.emplace_back(face.points, face.points + face.point_count);
  }

  const double align_us = mean_us(frames, calls, [&](const scr_image& image, int) {
    for (const scr_box& box : boxes) check(scr_align(aligner, &image, box, nullptr, &face));
  });
  const double find_us = mean_us(frames, calls, [&](const scr_image& image, int) {
    check(scr_find(aligner, &image, nullptr, &count));
  });
  const double track_us = mean_us(frames, calls, [&](const scr_image& image, int call) {
    check(scr_track(aligner, tracker, &image, call / 30.0, &count));
  });
  const scr_crop_options options{sizeof options, scheme.crop_templates->anchors,
                                 scheme.crop_templates->anchor_count, kCropSide, kCropSide};
  std::vector<uint8_t> crop(kCropSide * kCropSide * 3);
  const double crop_us = mean_us(frames, calls, [&](const scr_image& image, int) {
    for (const std::vector<scr_point>& points : shapes)
      check(scr_crop(&image, points.data(), points.size(), &options, crop.data(), crop.size()));
  });
  std::printf("{\"align\": %f, \"find\": %f, \"track\": %f, \"crop\": %f, \"tracked\": %d}\n",
              align_us, find_us, track_us, crop_us, count);
}
