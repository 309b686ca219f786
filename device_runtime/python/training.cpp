// The cascade's inner steps, for training. It learns from the very pixels that devices compute.
// Shapes are complex arrays in the image frame. sdk/scralign/_runtime.pyi documents each call.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <complex>
#include <stdexcept>

#include "align/cascade.h"
#include "detect/scanner.h"
#include "error.h"
#include "model/known_answer.h"
#include "without_gil.h"

namespace nb = nanobind;

namespace {

using Complex = std::complex<float>;
template <typename T, int... Shape>
using Array = nb::ndarray<T, nb::shape<Shape...>, nb::c_contig, nb::device::cpu>;
using Images = Array<const uint8_t, -1, -1, -1>;

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// A model whose last stage is the one in training. Each call has its own working memory.
class Sampler {
 public:
  explicit Sampler(const nb::bytes& file) : model_(scr::read_model(file.c_str(), file.size())) {}

  void advance(Images images, Array<const Complex, -1, -1, 2> poses,
               Array<Complex, -1, -1, 2, -1> states) const {
    check_states(images, states);
    require(poses.shape(0) == states.shape(0) && poses.shape(1) == states.shape(1),
            "one pose for each state");
    scr::Cascade cascade(model_, scr::chosen_kernels());
    for (size_t i = 0; i < states.shape(0) * states.shape(1); ++i) {
      const Complex scale = poses.data()[2 * i], shift = poses.data()[2 * i + 1];
      Complex* const state = states.data() + 2 * i * points();
      cascade.start({scale.real(), scale.imag(), {shift.real(), shift.imag()}});
      for (const scr::Stage& stage : model_.stages) {
        if (!stage.reuses_canvas) copy_shape(cascade.shape().data(), state);
        if (&stage == &model_.stages.back()) break;
        if (!stage.reuses_canvas &&
            !cascade.warp_canvas(picture_of(images, i / states.shape(1)).frame(), stage.view))
          break;
        cascade.describe(stage);
        cascade.regress(stage);
      }
      copy_shape(cascade.shape().data(), state + points());
    }
  }

  void observe(Images images, Array<const Complex, -1, -1, 2, -1> states,
               Array<uint8_t, -1, -1, -1> activations, Array<Complex, -1, -1> steps,
               Array<Complex, -1, -1, -1> moved, Array<float, -1, -1> logits) const {
    check_states(images, states);
    const scr::Stage& stage = model_.stages.back();
    const size_t count = states.shape(0) * states.shape(1),
                 activation_count = static_cast<size_t>(stage.network.activation_count);
    require(activations.size() == count * activation_count && steps.size() == count &&
                logits.size() == count && moved.size() == count * points(),
            "one row of activations, step, logit and shape for each state");
    scr::Cascade cascade(model_, scr::chosen_kernels());
    for (size_t i = 0; i < count; ++i) {
      const Complex* const state = states.data() + 2 * i * points();
      copy_shape(state, cascade.shape().data());
      require(cascade.warp_canvas(picture_of(images, i / states.shape(1)).frame(), stage.view),
              "a shape has collapsed");
      copy_shape(state + points(), cascade.shape().data());
      for (const scr::Point& point : cascade.shape())
        require(std::isfinite(point.x + point.y), "a shape is not finite");
      cascade.describe(stage);
      cascade.regress(stage);
      std::memcpy(activations.data() + i * activation_count, cascade.activations(),
                  activation_count);
      logits.data()[i] = cascade.estimates().presence_logit;
      steps.data()[i] = {cascade.canvas_to_image().a, cascade.canvas_to_image().b};
      copy_shape(cascade.shape().data(), moved.data() + i * points());
    }
  }

  void scan(Images images, float min_size, Array<Complex, -1, -1, 2> poses,
            Array<float, -1, -1> logits) const {
    require(!model_.detector.tiers.empty() && min_size >= SCR_SMALLEST_FACE,
            "nothing to scan with");
    require(poses.shape(0) == images.shape(0) && 2 * logits.size() == poses.size(),
            "one logit for each pose");
    scr::Scanner scanner(model_.detector, scr::chosen_kernels());
    for (size_t i = 0; i < images.shape(0); ++i) {
      const scr::Picture picture = picture_of(images, i);
      for (scanner.begin(picture, min_size); !scanner.is_done();) scanner.step(picture);
      for (size_t j = 0; j < poses.shape(1) && scanner.has_candidates(); ++j) {
        const scr::Candidate best = scanner.take_best();
        poses(i, j, 0) = {best.pose.a, best.pose.b};
        poses(i, j, 1) = {best.pose.shift.x, best.pose.shift.y};
        logits(i, j) = best.logit;
      }
    }
  }

 private:
  size_t points() const { return model_.mean_shape.size(); }

  void copy_shape(const void* from, void* to) const {
    std::memcpy(to, from, points() * sizeof(Complex));
  }

  template <typename States>
  void check_states(const Images& images, const States& states) const {
    require(states.shape(0) == images.shape(0) && states.shape(3) == points(),
            "states must match the images and the model");
  }

  static scr::Picture picture_of(const Images& images, size_t index) {
    const size_t size = images.shape(1) * images.shape(2);
    const int height = static_cast<int>(images.shape(1)), width = static_cast<int>(images.shape(2));
    return scr::Picture({sizeof(scr_image), images.data() + index * size, size, width, height,
                         width, SCR_FORMAT_GREY, 0, 0, 0, 0});
  }

  scr::Model model_;
};

constexpr int kPatchSide = scr::kSiftWindow + 2;

void describe_patches(Array<const uint8_t, -1, kPatchSide, kPatchSide> patches,
                      Array<uint8_t, -1, scr::kDescriptorBytes> sift,
                      Array<uint8_t, -1, scr::kBasiftSide * scr::kBasiftSide> bins) {
  require(sift.shape(0) == patches.shape(0) && bins.shape(0) == patches.shape(0),
          "one result for each patch");
  scr::Buffer memory(scr::Plane::bytes(kPatchSide, kPatchSide));
  const scr::Plane plane(memory.data(), kPatchSide, kPatchSide);
  const scr::Point centre{kPatchSide / 2, kPatchSide / 2};
  for (size_t i = 0; i < patches.shape(0); ++i) {
    for (int y = 0; y < kPatchSide; ++y) std::memcpy(plane.row(y), &patches(i, y, 0), kPatchSide);
    scr::chosen_kernels().describe_sift(plane, centre, &sift(i, 0));
    scr::chosen_kernels().bin_orientations(plane, centre, &bins(i, 0));
  }
}

template <typename T>
nb::bytes bytes_of(const std::vector<T>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(T));
}

nb::list blocks_of(const scr::Network& network) {
  nb::list blocks;
  for (const scr::Block& block : network.blocks) {
    const auto panels = static_cast<size_t>(block.output_count / scr::kPanelWidth);
    blocks.append(nb::make_tuple(block.is_final, block.input, block.input_count, block.output,
                                 block.output_count, block.is_packed,
                                 nb::bytes(block.panels, panels * block.panel_bytes())));
  }
  return blocks;
}

nb::dict stage_parts(const scr::Stage& stage) {
  const scr::Similarity& box = stage.view.box_to_canvas;
  nb::list heads;
  for (const int offset : stage.heads) heads.append(offset);
  nb::dict parts;
  parts["view"] =
      nb::make_tuple(stage.view.width, stage.view.height, box.a, box.shift.x, box.shift.y);
  parts["reuses_canvas"] = stage.reuses_canvas;
  parts["probes"] = bytes_of(stage.probes);
  parts["shape_code"] = stage.shape_code;
  parts["heads"] = heads;
  parts["blocks"] = blocks_of(stage.network);
  return parts;
}

nb::dict model_parts(const nb::bytes& file) {
  const scr::Model model = scr::read_model(file.c_str(), file.size());
  const scr::Detector& detector = model.detector;
  nb::list stages, tiers;
  for (const scr::Stage& stage : model.stages) stages.append(stage_parts(stage));
  for (const scr::Tier& tier : detector.tiers) {
    tiers.append(nb::make_tuple(tier.threshold, bytes_of(tier.probes),
                                tier.network.activation_count, blocks_of(tier.network)));
  }
  nb::dict parts;
  parts["feature"] = static_cast<int>(model.feature);
  parts["mean_shape"] = bytes_of(model.mean_shape);
  parts["sign_table"] = nb::bytes(model.sign_table, model.sign_table ? scr::kSignTableBytes : 0);
  parts["pose_weights"] = bytes_of(model.scheme.pose_weights);
  parts["stages"] = stages;
  parts["detector"] = nb::make_tuple(detector.box_pixels, detector.stride, detector.threshold,
                                     detector.least_presence, tiers);
  return parts;
}

nb::bytes answer_to_pattern(const nb::bytes& file) {
  return bytes_of(scr::answer_to_pattern(scr::read_model(file.c_str(), file.size())));
}

}  // namespace

void bind_training(nb::module_& module) {
  using Unlocked = nb::call_guard<binding::WithoutGil>;
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const scr::Error& error) {
      PyErr_SetString(PyExc_ValueError, error.message);
    }
  });
  // A converted output array would be a copy, and the results would be lost.
  const auto exact = nb::arg().noconvert();
  nb::class_<Sampler>(module, "Sampler")
      .def(nb::init<const nb::bytes&>())
      .def("advance", &Sampler::advance, exact, exact, exact, Unlocked())
      .def("scan", &Sampler::scan, exact, nb::arg(), exact, exact, Unlocked())
      .def("observe", &Sampler::observe, exact, exact, exact, exact, exact, exact, Unlocked());
  module.attr("MIN_POINTS") = scr::kMinPoints;
  module.attr("MAX_POINTS") = scr::kMaxPoints;
  module.attr("MAX_MEASURES") = scr::kMaxMeasures;
  module.attr("MAX_CROP_TEMPLATES") = scr::kMaxCropTemplates;
  module.attr("MAX_TIERS") = scr::kMaxTiers;
  module.attr("MAX_MODEL_BYTES") = SCR_MAX_MODEL_BYTES;
  module.attr("MAX_IMAGE_SIDE") = SCR_MAX_IMAGE_SIDE;
  module.attr("MAX_CANVAS_SIDE") = scr::kMaxCanvasSide;
  module.attr("MAX_ACTIVATION") = scr::kMaxActivation;
  module.attr("SMALLEST_FACE") = SCR_SMALLEST_FACE;
  module.attr("LEVELS") = scr::kLevels;
  module.attr("DESCRIPTOR_SIZE") = scr::kDescriptorBytes;
  module.attr("PANEL_WIDTH") = scr::kPanelWidth;
  module.attr("SIFT_WINDOW") = scr::kSiftWindow;
  module.attr("ALIGNMENT") = scr::kAlignment;
  module.def("answer_to_pattern", answer_to_pattern);
  module.def("model_parts", model_parts);
  module.def("describe_patches", describe_patches, exact, exact, exact, Unlocked());
}
