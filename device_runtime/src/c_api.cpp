#include <memory>

#include "error.h"
#include "image/crop.h"
#include "loaded_model.h"
#include "model/known_answer.h"
#include "scralign.h"
#include "structs.h"
#include "telemetry/batch.h"
#include "telemetry/recorder.h"
#include "telemetry/stopwatch.h"
#include "track/tracker.h"

struct scr_aligner {
  explicit scr_aligner(const scr_model& source)
      : model(source.shared),
        cascade(*model, scr::chosen_kernels()),
        finder(*model, scr::chosen_kernels()),
        faces(*model) {}

  std::shared_ptr<scr::LoadedModel> model;
  scr::Cascade cascade;
  scr::Finder finder;
  scr::FaceList faces;
  scr::Recorder recorder;
};

struct scr_tracker {
  std::shared_ptr<const scr::Model> model;
  std::unique_ptr<scr::Tracker> tracker;
};

namespace {

using scr::guarded, scr::read_options, scr::read_struct, scr::required, scr::write_struct;

void require_detector(const scr::Model& model) {
  if (model.detector.tiers.empty()) {
    scr::fail(
        SCR_ERROR_NO_DETECTOR,
        "the model has no detector: align from a box, or train with the setting detector=true");
  }
}

// What every frame has in common: checked pixels, a fresh list of faces, and a recorded time.
template <typename Work>
scr_status run_frame(scr_aligner* aligner, const scr_image* image, Work work) {
  return guarded([&] {
    const uint64_t began_ns = scr::steady_ns();
    required(aligner, "aligner").faces.clear();
    const scr::FrameEvents events = work(scr::Picture(read_struct(image, "image")));
    aligner->recorder.record(began_ns, scr::steady_ns(), aligner->cascade.take_busy_ns(), events,
                             aligner->faces.faces());
  });
}

int32_t face_count(const scr_aligner& aligner) {
  return static_cast<int32_t>(aligner.faces.faces().size());
}

template <typename Read>
scr_status load_model(scr_model** model, Read read) {
  return guarded([&] {
    required(model, "model") = nullptr;
    const uint64_t began_ns = scr::steady_ns();
    auto loaded = std::make_shared<scr::LoadedModel>(read());
    scr::check_known_answer(*loaded);
    loaded->unreported_load_ns.add(scr::steady_ns() - began_ns);
    *model = new scr_model{std::move(loaded)};
  });
}

}  // namespace

const char* scr_last_error(void) { return scr::last_error.message; }

const char* scr_version(void) { return SCR_VERSION; }

const char* scr_kernel_target(void) { return scr::chosen_kernels().name; }

scr_status scr_model_load_file(const char* path, scr_model** model) {
  return load_model(model, [&] { return scr::read_model_file(&required(path, "path")); });
}

scr_status scr_model_load_buffer(const void* bytes, size_t size, scr_model** model) {
  return load_model(model, [&] {
    return scr::read_model(&required(static_cast<const char*>(bytes), "bytes"), size);
  });
}

void scr_model_free(scr_model* model) { delete model; }

int32_t scr_model_point_count(const scr_model* model) { return model->shared->point_count(); }

int scr_model_has_detector(const scr_model* model) {
  return !model->shared->detector.tiers.empty();
}

const char* scr_model_needed_runtime(const scr_model* model) {
  return scr::kFormatReleases[model->shared->version - 1];
}

const char* scr_model_metadata(const scr_model* model) { return model->shared->metadata.c_str(); }

scr_status scr_model_scheme(const scr_model* model, scr_scheme* scheme) {
  return guarded([&] {
    const scr::Scheme& own = required(model, "model").shared->scheme;
    const auto count = [](const auto& items) { return static_cast<int32_t>(items.size()); };
    write_struct({sizeof(scr_scheme), own.points.data(), own.groups.data(), own.measures.data(),
                  own.crop_templates.data(), count(own.points), count(own.groups),
                  count(own.measures), count(own.crop_templates)},
                 scheme, "scheme");
  });
}

const scr_part* scr_model_part(const scr_model* model, const char* name) {
  const scr::Scheme& scheme = model->shared->scheme;
  for (const auto* parts : {&scheme.groups, &scheme.points}) {
    for (const scr_part& part : *parts) {
      if (name && std::strcmp(part.name, name) == 0) return &part;
    }
  }
  return nullptr;
}

scr_status scr_aligner_create(const scr_model* model, scr_aligner** aligner) {
  return guarded([&] {
    required(aligner, "aligner") = nullptr;
    *aligner = new scr_aligner(required(model, "model"));
  });
}

void scr_aligner_free(scr_aligner* aligner) { delete aligner; }

scr_status scr_align(scr_aligner* aligner, const scr_image* image, scr_box box,
                     const scr_align_options* options, scr_face* face) {
  return run_frame(aligner, image, [&](const scr::Picture& picture) {
    scr::shared_size(face, "face");
    scr::Cascade& cascade = aligner->cascade;
    cascade.align(picture.frame(), picture.pose_of(box, read_options(options).roll_degrees));
    aligner->faces.add(picture, cascade.shape(), cascade.estimates(), box);
    write_struct(aligner->faces.faces().front(), face, "face");
    return scr::FrameEvents{};
  });
}

scr_status scr_find(scr_aligner* aligner, const scr_image* image, const scr_find_options* options,
                    int32_t* count) {
  return run_frame(aligner, image, [&](const scr::Picture& picture) {
    required(count, "count") = 0;
    require_detector(*aligner->model);
    aligner->finder.find(picture, read_options(options).min_size, aligner->cascade, aligner->faces);
    *count = face_count(*aligner);
    return scr::FrameEvents{true, 0};
  });
}

scr_status scr_aligner_face(const scr_aligner* aligner, int32_t index, scr_face* face) {
  return guarded([&] {
    const int32_t count = face_count(required(aligner, "aligner"));
    if (index < 0 || index >= count)
      scr::fail(SCR_ERROR_ARGUMENT, "there is no face %d among %d", index, count);
    write_struct(aligner->faces.faces()[index], face, "face");
  });
}

scr_status scr_crop(const scr_image* image, const scr_point* points, int32_t point_count,
                    const scr_crop_options* options, uint8_t* pixels, size_t size) {
  return guarded([&] {
    scr::crop(scr::Picture(read_struct(image, "image")), &required(points, "points"), point_count,
              read_struct(options, "options"), &required(pixels, "pixels"), size);
  });
}

scr_status scr_crop_yuv(const scr_image* image, int full_range, const scr_point* points,
                        int32_t point_count, const scr_crop_options* options, uint8_t* pixels,
                        size_t size) {
  return guarded([&] {
    scr::crop_yuv(read_struct(image, "image"), full_range, &required(points, "points"), point_count,
                  read_struct(options, "options"), &required(pixels, "pixels"), size);
  });
}

scr_status scr_tracker_create(const scr_model* model, const scr_tracker_options* options,
                              scr_tracker** tracker) {
  return guarded([&] {
    required(tracker, "tracker") = nullptr;
    require_detector(*required(model, "model").shared);
    *tracker = new scr_tracker{model->shared,
                               std::make_unique<scr::Tracker>(*model->shared, scr::chosen_kernels(),
                                                              read_options(options))};
  });
}

void scr_tracker_free(scr_tracker* tracker) { delete tracker; }

scr_status scr_track(scr_aligner* aligner, scr_tracker* tracker, const scr_image* image,
                     double seconds, int32_t* count) {
  return run_frame(aligner, image, [&](const scr::Picture& picture) {
    required(count, "count") = 0;
    if (required(tracker, "tracker").model != aligner->model) {
      require_detector(*aligner->model);
      tracker->tracker =
          std::make_unique<scr::Tracker>(*aligner->model, scr::chosen_kernels(), *tracker->tracker);
      tracker->model = aligner->model;
    }
    const scr::FrameEvents events =
        tracker->tracker->update(picture, seconds, aligner->cascade, aligner->faces);
    *count = face_count(*aligner);
    return events;
  });
}

void scr_aligner_take_timings(scr_aligner* aligner, scr_timings* timings) {
  aligner->recorder.move_frames_into(*timings);
}

scr_status scr_aligner_take_report(scr_aligner* aligner, scr_report* report) {
  return guarded([&] {
    scr_report sum = read_struct(report, "report");
    if (required(aligner, "aligner").recorder.move_into(sum))
      sum.load_ns += aligner->model->unreported_load_ns.take();
    write_struct(sum, report, "report");
  });
}

scr_status scr_report_batch(const scr_report* report, const scr_batch_labels* labels,
                            const char** json) {
  return guarded([&] {
    thread_local std::string batch;
    required(json, "json") = nullptr;
    batch = scr::write_batch(read_struct(report, "report"), read_struct(labels, "labels"));
    if (!batch.empty()) *json = batch.c_str();
  });
}
