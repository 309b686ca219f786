// scralign._runtime: the C API for Python. sdk/scralign/_aligner.py is its public face.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "native_aligner.h"

using namespace binding;

namespace {

struct Tracker {
  std::unique_ptr<scr_tracker, decltype(&scr_tracker_free)> tracker;
};

// `frame` takes where to put the number of faces, and runs without the GIL. Returns that number.
template <typename Frame>
int32_t run_frame(Frame frame) {
  int32_t count = 1;
  scr_status status;
  {
    const WithoutGil unlocked;
    status = frame(&count);
  }
  check(status);
  return count;
}

nb::list faces_of(const Aligner& aligner, const scr_aligner* worker, int32_t count) {
  nb::list faces;
  for (int32_t i = 0; i < count; ++i) faces.append(aligner.to_python(face_of(worker, i)));
  return faces;
}

nb::object align_one(Aligner& aligner, nb::handle pixels, Layout layout, Box box, float roll) {
  const Image image(pixels, layout);
  const Aligner::Lease lease(aligner);
  run_frame([&](int32_t*) { return align(lease.worker, image.describe(), box, roll); });
  return aligner.to_python(face_of(lease.worker, 0));
}

nb::list find_in_one(Aligner& aligner, nb::handle pixels, Layout layout, float min_size) {
  const Image image(pixels, layout);
  const Aligner::Lease lease(aligner);
  const auto search = [&](int32_t* count) {
    return find(lease.worker, image.describe(), min_size, count);
  };
  return faces_of(aligner, lease.worker, run_frame(search));
}

Tracker new_tracker(const Aligner& aligner, float min_size, int32_t max_faces, bool smooth) {
  const scr_tracker_options options{sizeof options, min_size, max_faces, !smooth};
  scr_tracker* tracker;
  check(scr_tracker_create(aligner.model(), &options, &tracker));
  return {{tracker, scr_tracker_free}};
}

nb::list track(Aligner& aligner, nb::handle pixels, Layout layout, Tracker& handle,
               double seconds) {
  const Image image(pixels, layout);
  const Aligner::Lease lease(aligner);
  const auto update = [&](int32_t* count) {
    const scr_image frame = image.describe();
    return scr_track(lease.worker, handle.tracker.get(), &frame, seconds, count);
  };
  return faces_of(aligner, lease.worker, run_frame(update));
}

using Anchor = std::tuple<std::vector<int32_t>, float, float>;

// sdk/scralign/_crop.py has made `points` float32 pairs, and `output` bytes of the crop's shape.
// A planar image comes with its chroma's rows.
void crop(nb::handle pixels, Layout layout, nb::handle points, const std::vector<Anchor>& given,
          nb::handle output) {
  const Image image(pixels, layout);
  const HeldBuffer shape(points, PyBUF_C_CONTIGUOUS), result(output, PyBUF_CONTIG);
  std::vector<scr_anchor> anchors;
  for (const auto& [members, x, y] : given)
    anchors.push_back({members.data(), static_cast<int32_t>(members.size()), {x, y}});
  const scr_crop_options options{
      sizeof options, anchors.data(), static_cast<int32_t>(anchors.size()),
      static_cast<int32_t>(result.shape[1]), static_cast<int32_t>(result.shape[0])};
  run_frame([&](int32_t*) {
    scr_image frame = image.describe();
    const auto* const places = static_cast<const scr_point*>(shape.buf);
    const auto count = static_cast<int32_t>(shape.shape[0]);
    auto* const bytes = static_cast<uint8_t*>(result.buf);
    const auto size = static_cast<size_t>(result.len);
    if (frame.format < SCR_FORMAT_YUYV)
      return scr_crop(&frame, places, count, &options, bytes, size);
    if (frame.format != SCR_FORMAT_YUYV) frame.height = frame.height / 3 * 2;
    return scr_crop_yuv(&frame, false, places, count, &options, bytes, size);
  });
}

}  // namespace

void bind_training(nb::module_& module);

NB_MODULE(_runtime, module) {
  // An aligner that a daemon thread still holds at exit is no leak worth a warning.
  nb::set_leak_warnings(false);
  module.def("kernel_target", scr_kernel_target);
  module.def("crop", crop);
  module.attr("MAX_CROP_SIDE") = SCR_MAX_CROP_SIDE;
  nb::class_<Tracker>(module, "Tracker");
  nb::class_<Aligner> aligner(module, "Aligner");
  aligner.def(nb::init<const nb::bytes&, bool>())
      .def_prop_ro("point_count", [](Aligner& self) { return scr_model_point_count(self.model()); })
      .def_prop_ro("metadata",
                   [](Aligner& self) { return nb::bytes(scr_model_metadata(self.model())); })
      .def_prop_ro("has_detector",
                   [](Aligner& self) { return scr_model_has_detector(self.model()) != 0; })
      .def_prop_ro("needed_runtime",
                   [](Aligner& self) { return scr_model_needed_runtime(self.model()); })
      .def("align", align_one)
      .def("find", find_in_one)
      .def("new_tracker", new_tracker)
      .def("track", track);
  bind_many(aligner);
  bind_telemetry(module, aligner);
  bind_training(module);
}
