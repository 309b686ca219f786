// What the binding's files share: a model with its workers, and the ways across the boundary.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "conversions.h"
#include "without_gil.h"

namespace binding {

using Box = std::array<float, 4>;

[[noreturn]] inline void raise(scr_status status, const char* message) {
  if (status == SCR_ERROR_MEMORY) throw std::bad_alloc();
  const char* name = status == SCR_ERROR_ARGUMENT ? "InputError" : "ModelError";
  PyErr_SetString(nb::module_::import_("scralign._errors").attr(name).ptr(), message);
  throw nb::python_error();
}

inline void check(scr_status status) {
  if (status != SCR_OK) raise(status, scr_last_error());
}

inline scr_status align(scr_aligner* worker, const scr_image& image, Box box, float roll) {
  const scr_align_options options{sizeof options, roll};
  scr_face face{};
  face.struct_size = sizeof face;
  return scr_align(worker, &image, {box[0], box[1], box[2], box[3]}, &options, &face);
}

inline scr_status find(scr_aligner* worker, const scr_image& image, float min_size,
                       int32_t* count) {
  const scr_find_options options{sizeof options, min_size};
  return scr_find(worker, &image, &options, count);
}

// Its points last until the worker's next call.
inline scr_face face_of(const scr_aligner* worker, int32_t index) {
  scr_face face{};
  face.struct_size = sizeof face;
  scr_aligner_face(worker, index, &face);
  return face;
}

// A model, and one scr_aligner for each thread that has used it at once. The GIL guards the lists.
class Aligner {
 public:
  // A worker for one thread's call.
  class Lease {
   public:
    explicit Lease(Aligner& owner) : owner_(owner) {
      if (owner.idle_.empty()) owner.add_worker();
      worker = owner.idle_.back();
      owner.idle_.pop_back();
    }
    Lease(const Lease&) = delete;
    ~Lease() { owner_.idle_.push_back(worker); }

    scr_aligner* worker;

   private:
    Aligner& owner_;
  };

  Aligner(const nb::bytes& source, bool is_path)
      : model_(load(source, is_path), scr_model_free),
        faces_(nb::module_::import_("scralign._face"), model()) {
    add_worker();
  }

  const scr_model* model() const { return model_.get(); }
  const auto& workers() const { return workers_; }
  nb::object to_python(const scr_face& face) const { return faces_.make(face); }

 private:
  static scr_model* load(const nb::bytes& source, bool is_path) {
    scr_model* model;
    scr_status status;
    {
      // An update loads while other threads align.
      const char* const bytes = source.c_str();
      const size_t size = source.size();
      const WithoutGil unlocked;
      status =
          is_path ? scr_model_load_file(bytes, &model) : scr_model_load_buffer(bytes, size, &model);
    }
    check(status);
    return model;
  }

  void add_worker() {
    scr_aligner* worker;
    check(scr_aligner_create(model_.get(), &worker));
    workers_.emplace_back(worker, scr_aligner_free);
    idle_.push_back(worker);
  }

  std::unique_ptr<scr_model, decltype(&scr_model_free)> model_;
  FaceMaker faces_;
  std::vector<std::unique_ptr<scr_aligner, decltype(&scr_aligner_free)>> workers_;
  std::vector<scr_aligner*> idle_;
};

void bind_many(nb::class_<Aligner>& aligner);
void bind_telemetry(nb::module_& module, nb::class_<Aligner>& aligner);

}  // namespace binding
