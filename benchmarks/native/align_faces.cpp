// Times scr_align, as benchmarks/swift times the Swift call. Usage: align_faces MODEL FRAMES ROUNDS
#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "frames.h"
#include "telemetry/stopwatch.h"

namespace {

size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.empty() ? 0 : values[values.size() / 2];
}

}  // namespace

int main(int, char** arguments) {
  const std::vector<BoxedFrame> frames = read_frames(arguments[2]);
  scr_model* model;
  scr_aligner* aligner;
  if (scr_model_load_file(arguments[1], &model)) return std::puts(scr_last_error()), 1;
  const size_t with_model = heap_bytes();
  if (scr_aligner_create(model, &aligner)) return std::puts(scr_last_error()), 1;
  const size_t working_bytes = heap_bytes() - with_model;

  std::vector<double> calls_us;
  for (int round = std::atoi(arguments[3]); round > 0; --round) {
    for (const BoxedFrame& frame : frames) {
      const uint64_t began_ns = scr::steady_ns();
      const scr_image image = frame.image();
      scr_face face{};
      face.struct_size = sizeof face;
      if (scr_align(aligner, &image, frame.header.box, nullptr, &face))
        return std::puts(scr_last_error()), 1;
      calls_us.push_back((scr::steady_ns() - began_ns) / 1e3);
    }
  }
  std::printf("{\"median_us\": %f, \"working_bytes\": %zu, \"kernels\": \"%s\"}\n",
              median(calls_us), working_bytes, scr_kernel_target());
}
