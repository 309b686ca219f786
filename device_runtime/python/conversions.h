// Images in and faces out. Arrays cross by the buffer protocol, which is quicker than DLPack.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "scralign.h"

namespace binding {

namespace nb = nanobind;

using Layout = std::array<int32_t, 3>;  // format, rotation, mirrored

// Keeps an array's memory in place. It is made and destroyed with the GIL.
struct HeldBuffer : Py_buffer {
  HeldBuffer(nb::handle array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), this, flags)) throw nb::python_error();
  }
  HeldBuffer(const HeldBuffer&) = delete;
  ~HeldBuffer() { PyBuffer_Release(this); }
};

// sdk/scralign/_pixels.py has checked the array's type and shape against the format.
class Image {
 public:
  Image(nb::handle array, Layout layout) : pixels_(array, PyBUF_STRIDES), layout_(layout) {}

  scr_image describe() const {
    const auto side = [&](int axis) {
      return static_cast<int32_t>(std::min<Py_ssize_t>(pixels_.shape[axis], INT32_MAX));
    };
    const auto stride = [&](int axis) { return axis < pixels_.ndim ? pixels_.strides[axis] : 0; };
    size_t size = 1;
    for (int axis = 0; axis < pixels_.ndim; ++axis)
      size += static_cast<size_t>((pixels_.shape[axis] - 1) * std::abs(stride(axis)));
    const auto [format, rotation, mirrored] = layout_;
    const auto* data = static_cast<const uint8_t*>(pixels_.buf);
    return {sizeof(scr_image), data,     size,      side(1),  side(0), stride(0), format,
            rotation,          mirrored, stride(1), stride(2)};
  }

 private:
  HeldBuffer pixels_;
  Layout layout_;
};

// Fills in instances of scralign.Face and scralign.Pose, without the cost of their __init__.
class FaceMaker {
 public:
  // `types` is the module that defines them.
  FaceMaker(nb::handle types, const scr_model* model)
      : face_(types.attr("Face")),
        pose_(types.attr("Pose")),
        points_shape_(nb::make_tuple(scr_model_point_count(model), 2)),
        values_shape_(nb::make_tuple(scr_model_point_count(model))) {
    scr_scheme scheme{};
    scheme.struct_size = sizeof scheme;
    scr_model_scheme(model, &scheme);
    nb::dict names, templates;
    for (const scr_part* it = scheme.points; it != scheme.points + scheme.point_count; ++it)
      names[text(it->name)] = it->points[0];
    for (const scr_part* it = scheme.groups; it != scheme.groups + scheme.group_count; ++it)
      names[text(it->name)] = list_of(*it);
    for (int i = 0; i < scheme.measure_count; ++i)
      measure_names_.append(text(scheme.measures[i].name));
    for (int i = 0; i < scheme.crop_template_count; ++i) {
      const scr_crop_template& each = scheme.crop_templates[i];
      nb::list anchors;
      for (const scr_anchor* it = each.anchors; it != each.anchors + each.anchor_count; ++it)
        anchors.append(nb::make_tuple(list_of(*it), it->at.x, it->at.y));
      templates[text(each.name)] = anchors;
    }
    scheme_ = types.attr("Scheme")(names, templates);
  }

  nb::object make(const scr_face& source) const {
    const scr_box& box = source.box;
    nb::dict measures;
    for (int i = 0; i < source.measure_count; ++i) measures[measure_names_[i]] = source.measures[i];
    return face_.make(
        {array_of(source.points, points_shape_), nb::float_(source.confidence),
         nb::make_tuple(box.left, box.top, box.right, box.bottom),
         array_of(source.expected_errors, values_shape_),
         source.id ? nb::cast(source.id) : nb::none(), array_of(source.depths, values_shape_),
         array_of(source.visibility, values_shape_), pose_of(source.pose), measures, scheme_});
  }

 private:
  struct Dataclass {
    explicit Dataclass(nb::object source) : type(source), fields(type.attr("__match_args__")) {}

    nb::object make(std::initializer_list<nb::handle> values) const {
      nb::object made =
          nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
      if (!made) throw nb::python_error();
      size_t index = 0;
      for (const nb::handle value : values) nb::setattr(made, fields[index++], value);
      return made;
    }

    nb::object type;
    nb::tuple fields;
  };

  // The loader does not check that a name is UTF-8.
  static nb::object text(const char* name) {
    return nb::bytes(name).attr("decode")("utf-8", "replace");
  }

  template <typename Part>
  static nb::list list_of(const Part& part) {
    nb::list points;
    for (int i = 0; i < part.point_count; ++i) points.append(part.points[i]);
    return points;
  }

  nb::object pose_of(const scr_pose* pose) const {
    if (!pose) return nb::none();
    return pose_.make({nb::float_(pose->yaw), nb::float_(pose->pitch), nb::float_(pose->roll),
                       array_of(pose->matrix, matrix_shape_)});
  }

  nb::object array_of(const void* numbers, nb::handle shape) const {
    if (!numbers) return nb::none();
    nb::object array = empty_(shape, float32_);
    const HeldBuffer buffer(array, PyBUF_WRITABLE);
    std::memcpy(buffer.buf, numbers, static_cast<size_t>(buffer.len));
    return array;
  }

  Dataclass face_, pose_;
  nb::tuple points_shape_, values_shape_, matrix_shape_ = nb::make_tuple(3, 3);
  nb::list measure_names_;
  nb::object scheme_;
  nb::module_ numpy_ = nb::module_::import_("numpy");
  nb::object empty_ = numpy_.attr("empty"), float32_ = numpy_.attr("dtype")("float32");
};

}  // namespace binding
