// scralign._runtime: the C API for Python. sdk/scralign/_aligner.py is its public face.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "scralign.h"

namespace nb = nanobind;

namespace {

using Image = nb::ndarray<const uint8_t, nb::device::cpu>;
using Floats = nb::ndarray<nb::numpy, float>;

void check(scr_status status) {
  if (status == SCR_OK) return;
  if (status == SCR_ERROR_MEMORY) throw std::bad_alloc();
  const char* name = status == SCR_ERROR_ARGUMENT ? "InputError" : "ModelError";
  PyErr_SetString(nb::module_::import_("scralign._errors").attr(name).ptr(), scr_last_error());
  throw nb::python_error();
}

// The caller has checked that the pixels of a row are packed.
scr_image describe(const Image& image, int format) {
  const auto side = [&](size_t axis) {
    return static_cast<int32_t>(std::min<size_t>(image.shape(axis), INT32_MAX));
  };
  const size_t row_bytes = image.shape(1) * (image.ndim() == 3 ? image.shape(2) : 1);
  const size_t stride = image.shape(0) > 1 ? static_cast<size_t>(image.stride(0)) : row_bytes;
  return {sizeof(scr_image),
          image.data(),
          (image.shape(0) - 1) * stride + row_bytes,
          side(1),
          side(0),
          stride,
          format};
}

class Aligner {
 public:
  Aligner(const nb::bytes& source, bool is_path) {
    scr_model* model;
    check(is_path ? scr_model_load_file(source.c_str(), &model)
                  : scr_model_load_buffer(source.c_str(), source.size(), &model));
    model_.reset(model);
    add_worker();
  }

  int point_count() const { return scr_model_point_count(model_.get()); }
  nb::bytes metadata() const { return nb::bytes(scr_model_metadata(model_.get())); }

  // The GIL guards the lists of workers, so each thread in here gets one to itself.
  nb::tuple align(const Image& pixels, int format, std::array<float, 4> box, float roll) {
    const scr_image image = describe(pixels, format);
    const scr_align_options options{sizeof options, roll};
    scr_face face{sizeof face, 0, nullptr, nullptr, 0};
    const size_t count = static_cast<size_t>(point_count());
    float* const numbers = new float[3 * count];
    const nb::capsule owner(numbers, [](void* p) noexcept { delete[] static_cast<float*>(p); });

    if (idle_.empty()) add_worker();
    scr_aligner* const worker = idle_.back();
    idle_.pop_back();
    scr_status status;
    {
      nb::gil_scoped_release unlocked;
      status = scr_align(worker, &image, {box[0], box[1], box[2], box[3]}, &options, &face);
    }
    idle_.push_back(worker);
    check(status);

    std::memcpy(numbers, face.points, count * sizeof(scr_point));
    std::copy_n(face.expected_errors, count, numbers + 2 * count);
    return nb::make_tuple(Floats(numbers, {count, 2}, owner), face.confidence,
                          nb::make_tuple(box[0], box[1], box[2], box[3]),
                          Floats(numbers + 2 * count, {count}, owner));
  }

  nb::tuple take_timings() {
    scr_timings timings{};
    for (const auto& worker : workers_) scr_aligner_take_timings(worker.get(), &timings);
    nb::dict buckets;
    for (int i = 0; i < SCR_TIMING_BUCKETS; ++i) {
      if (timings.buckets[i]) buckets[nb::int_(i)] = timings.buckets[i];
    }
    return nb::make_tuple(timings.total_ns, buckets);
  }

 private:
  void add_worker() {
    scr_aligner* worker;
    check(scr_aligner_create(model_.get(), &worker));
    workers_.emplace_back(worker, scr_aligner_free);
    idle_.push_back(worker);
  }

  std::unique_ptr<scr_model, decltype(&scr_model_free)> model_{nullptr, scr_model_free};
  std::vector<std::unique_ptr<scr_aligner, decltype(&scr_aligner_free)>> workers_;
  std::vector<scr_aligner*> idle_;
};

}  // namespace

void bind_training(nb::module_& module);

NB_MODULE(_runtime, module) {
  // An aligner that a daemon thread still holds at exit is no leak worth a warning.
  nb::set_leak_warnings(false);
  module.def("kernel_target", scr_kernel_target);
  nb::class_<Aligner>(module, "Aligner")
      .def(nb::init<const nb::bytes&, bool>())
      .def_prop_ro("point_count", &Aligner::point_count)
      .def_prop_ro("metadata", &Aligner::metadata)
      .def("align", &Aligner::align)
      .def("take_timings", &Aligner::take_timings);
  bind_training(module);
}
