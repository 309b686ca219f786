#include "align/cascade.h"

#include <numeric>

#include "telemetry/stopwatch.h"

namespace scr {
namespace {

// Image pixels for each canvas pixel, and image coordinates, that the warp's integers can hold.
constexpr float kMinStep = 1e-4f, kMaxStep = 2e4f, kMaxShift = 1e8f;

// Apart from the class, whose members a store of a byte might change, so that it is vectorised.
void encode_offsets(const Point* shape, const Point* mean_shape, size_t count,
                    Similarity box_to_canvas, float gain, uint8_t* code) {
  const auto encode = [gain](float offset) {
    return static_cast<uint8_t>(
        std::min(std::max(offset * gain + 64.5f, 0.0f), float{kMaxActivation}));
  };
  for (size_t i = 0; i < count; ++i) {
    const Point point = shape[i], mean = box_to_canvas(mean_shape[i]);
    code[2 * i] = encode(point.x - mean.x);
    code[2 * i + 1] = encode(point.y - mean.y);
  }
}

int longest_side(const Model& model) {
  int side = 0;
  for (const Stage& stage : model.stages)
    side = std::max({side, stage.view.width, stage.view.height});
  return side;
}

// A large face is shrunk as it is read. With this many pixels left, no canvas loses by it.
float fewest_box_pixels(const Model& model) {
  float pixels = 128;
  for (const Stage& stage : model.stages)
    pixels = std::max(pixels, 1.15f * stage.view.box_to_canvas.a);
  return pixels;
}

}  // namespace

Cascade::Cascade(const Model& model, const Kernels& kernels)
    : model_(model),
      kernels_(kernels),
      fewest_box_pixels_(fewest_box_pixels(model)),
      canvas_(longest_side(model), kernels, model.feature, model.sign_table),
      shape_(model.mean_shape),
      canvas_shape_(model.mean_shape),
      scratch_(model.stages),
      estimates_(model) {
  for (const Stage& stage : model.stages)
    probe_points_.resize(std::max(probe_points_.size(), stage.probes.size()));
}

void Cascade::align(const Frame& frame, const Similarity& box_to_image) {
  start(box_to_image);
  run(frame, 0, model_.stages.size(), Pixels::kNew);
}

Pixels Cascade::run(const Frame& frame, size_t first, size_t end, Pixels pixels) {
  const Stopwatch stopwatch(busy_ns_);
  estimates_.confidence_logit = estimates_.presence_logit = -kLargestExponent;
  for (size_t index = first; index < end; ++index) {
    const Stage& stage = model_.stages[index];
    if (!stage.reuses_canvas && !warp_canvas(frame, stage.view, pixels)) break;
    pixels = Pixels::kAsBefore;
    describe(stage);
    regress(stage);
  }
  return pixels;
}

void Cascade::start(const Similarity& box_to_image) {
  std::transform(model_.mean_shape.begin(), model_.mean_shape.end(), shape_.begin(), box_to_image);
  std::vector<float>& errors = estimates_.expected_errors;
  std::fill(errors.begin(), errors.end(), box_to_image.scale());
}

Similarity Cascade::pose() const {
  return fit_similarity(model_.mean_shape.data(), shape_.data(), model_.point_count());
}

bool Cascade::warp_canvas(const Frame& frame, const View& view, Pixels pixels) {
  const Similarity box_to_image = pose();
  canvas_to_image_ = box_to_image.after(view.box_to_canvas.inverse());
  const float step = canvas_to_image_.scale();
  const Point shift = canvas_to_image_.shift;
  if (!(step > kMinStep && step < kMaxStep && std::fabs(shift.x) + std::fabs(shift.y) < kMaxShift))
    return false;
  canvas_.draw(frame, pixels, canvas_to_image_, {box_to_image.scale() / fewest_box_pixels_, 2},
               view.width, view.height);
  return true;
}

void Cascade::describe(const Stage& stage) {
  std::transform(shape_.begin(), shape_.end(), canvas_shape_.begin(), canvas_to_image_.inverse());
  const std::vector<Probe>& probes = stage.probes;
  for (size_t first = 0, end = 0; first < probes.size(); first = end) {
    const uint32_t level = probes[first].level;
    for (; end < probes.size() && probes[end].level == level; ++end)
      probe_points_[end - first] = canvas_shape_[probes[end].point];
    canvas_.describe(probe_points_.data(), static_cast<int>(end - first), static_cast<int>(level),
                     scratch_.activations.data() + first * kDescriptorBytes);
  }
  uint8_t* const code = scratch_.activations.data() + stage.shape_code;
  encode_offsets(canvas_shape_.data(), model_.mean_shape.data(), shape_.size(),
                 stage.view.box_to_canvas, stage.shape_gain, code);
  // Blocks read the padding too, and another stage has used these activations.
  std::fill(code + 2 * shape_.size(), code + model_.shape_code_size(), 0);
}

void Cascade::regress(const Stage& stage) {
  const float* const results = scratch_.run(stage.network, kernels_);
  constexpr float kMaxMove = kMaxCanvasSide;
  for (size_t i = 0; i < shape_.size(); ++i) {
    shape_[i] = canvas_to_image_(
        {canvas_shape_[i].x + std::clamp(results[2 * i], -kMaxMove, kMaxMove),
         canvas_shape_[i].y + std::clamp(results[2 * i + 1], -kMaxMove, kMaxMove)});
  }
  read_heads(stage, results);
}

void Cascade::read_heads(const Stage& stage, const float* results) {
  const float step = canvas_to_image_.scale();
  const auto read = [&](Head head, std::vector<float>& values, auto convert) {
    const float* const first = results + stage.offset_of(head);
    if (first != results) std::transform(first, first + values.size(), values.begin(), convert);
    return first != results;
  };
  if (const int offset = stage.offset_of(Head::kConfidence))
    estimates_.presence_logit = estimates_.confidence_logit = results[offset];
  if (const int offset = stage.offset_of(Head::kPresence))
    estimates_.presence_logit = results[offset];
  read(Head::kExpectedErrors, estimates_.expected_errors,
       [step](float logarithm) { return step * exponential(logarithm); });
  read(Head::kVisibility, estimates_.visibility, [](float logit) { return probability(logit); });

  std::vector<float>&depths = estimates_.depths, &measures = estimates_.measures;
  if (read(Head::kDepths, depths, [step](float depth) { return step * depth; })) {
    const float mean =
        std::accumulate(depths.begin(), depths.end(), 0.0f) / static_cast<float>(shape_.size());
    for (float& depth : depths) depth -= mean;
  }
  if (read(Head::kMeasures, measures, [](float value) { return value; })) {
    const std::vector<Point>& ranges = model_.scheme.measure_ranges;
    for (size_t i = 0; i < measures.size(); ++i)
      measures[i] = std::clamp(measures[i], ranges[i].x, ranges[i].y);
  }
}

}  // namespace scr
