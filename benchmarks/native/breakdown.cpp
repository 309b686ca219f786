// Prints the mean microseconds that a face spends in each step of the cascade, and in what would
// bound them. Usage: breakdown MODEL FRAMES

#include "align/cascade.h"
#include "frames.h"
#include "image/picture.h"
#include "telemetry/recorder.h"
#include "telemetry/stopwatch.h"

using namespace scr;

namespace {

constexpr int kRounds = 10;

uint64_t copying_ns, warping_ns, mapping_ns;
volatile uint64_t sink;

template <auto Kernel, uint64_t& Total, typename... Arguments>
void timed(Arguments... arguments) {
  const Stopwatch stopwatch(Total);
  (chosen_kernels().*Kernel)(arguments...);
}

// Touches each cache line, and does nothing else.
void fetch(const uint8_t* bytes, size_t count) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; i += 64) sum += bytes[i];
  sink = sum;
}

void fetch_weights(const Model& model) {
  for (const Stage& stage : model.stages) {
    for (const Block& block : stage.network.blocks)
      fetch(block.panels, block.panel_bytes() * block.output_count / kPanelWidth);
  }
}

// The rows and columns of the box alone.
void fetch_face(const BoxedFrame& frame) {
  const auto [width, height, channels, box] = frame.header;
  const int left = std::max(0.0f, box.left), right = std::min<float>(width, box.right);
  for (int y = std::max(0.0f, box.top); y < std::min<float>(height, box.bottom); ++y)
    fetch(&frame.pixels[(y * width + left) * channels], (right - left) * channels);
}

// All that scr_align does for telemetry.
void record(Recorder& recorder, const std::vector<scr_face>& faces) {
  uint64_t alignment_ns = 1;
  const uint64_t began_ns = steady_ns();
  {
    const Stopwatch stopwatch(alignment_ns);
  }
  recorder.record(began_ns, steady_ns() + 50'000, alignment_ns + 50'000, {}, faces);
}

}  // namespace

int main(int, char** arguments) {
  const Model model = read_model_file(arguments[1]);
  const std::vector<BoxedFrame> frames = read_frames(arguments[2]);
  Kernels kernels = chosen_kernels();
  kernels.copy_as_grey = timed<&Kernels::copy_as_grey, copying_ns>;
  kernels.warp = timed<&Kernels::warp, warping_ns>;
  kernels.map_gradients = timed<&Kernels::map_gradients, mapping_ns>;
  Cascade cascade(model, kernels);
  Recorder recorder;
  const std::vector<scr_face> one_face(1);

  const auto time_all = [&](auto step) {
    const uint64_t began_ns = steady_ns();
    for (int round = 0; round < kRounds; ++round) std::for_each(frames.begin(), frames.end(), step);
    return steady_ns() - began_ns;
  };
  uint64_t describing_ns = 0, regressing_ns = 0;
  const uint64_t whole_ns = time_all([&](const BoxedFrame& frame) {
    const Picture picture(frame.image());
    cascade.start(picture.pose_of(frame.header.box, 0));
    for (const Stage& stage : model.stages) {
      const Pixels pixels = &stage == &model.stages.front() ? Pixels::kNew : Pixels::kAsBefore;
      if (!stage.reuses_canvas) cascade.warp_canvas(picture.frame(), stage.view, pixels);
      {
        const Stopwatch stopwatch(describing_ns);
        cascade.describe(stage);
      }
      const Stopwatch stopwatch(regressing_ns);
      cascade.regress(stage);
    }
  });

  const std::pair<const char*, uint64_t> totals[] = {
      {"Copy the face as grey", copying_ns},
      {"Warp the canvases", warping_ns},
      {"Map the gradients", mapping_ns},
      {"Describe the points", describing_ns - mapping_ns},
      {"Regress", regressing_ns},
      {"The whole cascade", whole_ns},
      {"Record telemetry", time_all([&](const BoxedFrame&) { record(recorder, one_face); })},
      {"Only fetch the weights", time_all([&](const BoxedFrame&) { fetch_weights(model); })},
      {"Only fetch the box's pixels", time_all(fetch_face)}};
  for (const auto& [step, ns] : totals)
    std::printf("%s\t%f\n", step, ns / 1e3 / kRounds / frames.size());
}
