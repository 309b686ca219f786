// Times scr_align, as benchmarks/swift times the Swift call; or scr_find, or scr_track.
// Usage: align_faces MODEL FRAMES ROUNDS [find MIN_SIZE | track]
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "frames.h"
#include "telemetry/stopwatch.h"

namespace {

size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.empty() ? 0 : values[values.size() / 2];
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<BoxedFrame> frames = read_frames(arguments[2]);
  scr_model* model;
  scr_aligner* aligner;
  if (scr_model_load_file(arguments[1], &model)) return std::puts(scr_last_error()), 1;
  const size_t with_model = heap_bytes();
  if (scr_aligner_create(model, &aligner)) return std::puts(scr_last_error()), 1;
  const size_t working_bytes = heap_bytes() - with_model;

  const std::string_view task = count > 4 ? arguments[4] : "align";
  const scr_find_options finding{sizeof finding,
                                 count > 5 ? std::strtof(arguments[5], nullptr) : 0};
  scr_tracker* tracker = nullptr;
  int32_t faces;
  double seconds = 0;
  const auto call = [&](const BoxedFrame& frame) {
    const scr_image image = frame.image();
    scr_face face{};
    face.struct_size = sizeof face;
    return task == "find"    ? scr_find(aligner, &image, &finding, &faces)
           : task == "track" ? scr_track(aligner, tracker, &image, seconds += 1.0 / 30, &faces)
                             : scr_align(aligner, &image, frame.header.box, nullptr, &face);
  };
  // A tracker's first frame is searched whole, and is not counted.
  if (task == "track" && (scr_tracker_create(model, nullptr, &tracker) || call(frames[0])))
    return std::puts(scr_last_error()), 1;

  std::vector<double> calls_us;
  for (int round = std::atoi(arguments[3]); round > 0; --round) {
    for (const BoxedFrame& frame : frames) {
      const uint64_t began_ns = scr::steady_ns();
      if (call(frame)) return std::puts(scr_last_error()), 1;
      calls_us.push_back((scr::steady_ns() - began_ns) / 1e3);
    }
  }
  std::printf("{\"median_us\": %f, \"working_bytes\": %zu, \"kernels\": \"%s\"}\n",
              median(calls_us), working_bytes, scr_kernel_target());
}
