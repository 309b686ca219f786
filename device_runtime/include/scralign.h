/* scralign: landmark alignment for small devices.
 *
 * Threads. An scr_model never changes after loading, so any number of threads may share it.
 * An scr_aligner is working memory: give each thread its own. Only the scr_aligner_take_ functions
 * may be called while another thread uses the same aligner.
 *
 * Memory. Loading and creating allocate; a successful scr_align, scr_find or scr_track does not.
 *
 * Coordinates. Points and boxes are in pixels of the image as passed; (0, 0) is the centre of
 * its top-left pixel, x runs right and y runs down.
 *
 *   scr_model* model;
 *   scr_aligner* aligner;
 *   if (scr_model_load_file("face.scrm", &model) || scr_aligner_create(model, &aligner)) {
 *     fprintf(stderr, "%s\n", scr_last_error());
 *     return 1;
 *   }
 *   scr_image image = {sizeof image, pixels, 640 * 480, 640, 480, 640, SCR_FORMAT_GREY};
 *   int32_t count = 0;
 *   scr_find(aligner, &image, NULL, &count);
 *   for (int32_t i = 0; i < count; ++i) {
 *     scr_face face = {sizeof face};
 *     scr_aligner_face(aligner, i, &face);
 *     printf("%f %f\n", face.points[0].x, face.points[0].y);
 *   }
 *   scr_aligner_free(aligner);
 *   scr_model_free(model);
 *
 * Structs that begin with `struct_size` may gain fields at their end. Set it to their sizeof:
 * a program then keeps running with any later library.
 * Zero is the default of every optional field.
 */
#ifndef SCRALIGN_H_
#define SCRALIGN_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SCR_API __attribute__((visibility("default")))

#define SCR_VERSION "0.3.0"

#define SCR_MAX_IMAGE_SIDE 32768
#define SCR_MAX_MODEL_BYTES (256 << 20)
#define SCR_MAX_FACES 256
#define SCR_MAX_TRACKED_FACES 32
#define SCR_SMALLEST_FACE 16
#define SCR_MAX_CROP_SIDE 4096

typedef enum scr_status {
  SCR_OK = 0,
  SCR_ERROR_ARGUMENT = 1,
  SCR_ERROR_FILE = 2,          /* the model file cannot be read */
  SCR_ERROR_MODEL_CORRUPT = 3, /* not a model, truncated, damaged, or gives a wrong answer */
  SCR_ERROR_MODEL_TOO_NEW = 4, /* needs a later runtime */
  SCR_ERROR_MEMORY = 5,
  SCR_ERROR_NO_DETECTOR = 6 /* the model can only align from a box */
} scr_status;

/* Why the last call on this thread failed. Valid until this thread's next failing call. */
SCR_API const char* scr_last_error(void);

/* The library's SCR_VERSION, which for a shared library may be later than the header's. */
SCR_API const char* scr_version(void);

/* The kernels in use: "avx512-vnni", "avx-vnni", "avx2", "neon-dot", "neon", "wasm-relaxed",
 * "wasm-simd" or "portable". All give the same results. They are the fastest that the processor
 * runs, unless the environment variable SCRALIGN_KERNELS names another of them. */
SCR_API const char* scr_kernel_target(void);

/* Models ------------------------------------------------------------------------------------- */

typedef struct scr_model scr_model;

/* Loading checks the file's checksum and structure. It then runs the model on a built-in pattern,
 * and compares the result with the known answer that training stored. */
SCR_API scr_status scr_model_load_file(const char* path, scr_model** model);
/* The bytes are copied. */
SCR_API scr_status scr_model_load_buffer(const void* bytes, size_t size, scr_model** model);
/* Aligners keep what they need of a model, so the order of freeing is free. Accepts NULL. */
SCR_API void scr_model_free(scr_model* model);

SCR_API int32_t scr_model_point_count(const scr_model* model);
/* Whether scr_find and scr_track work with it. */
SCR_API int scr_model_has_detector(const scr_model* model);
/* The earliest release that can run it, such as "0.1.0". */
SCR_API const char* scr_model_needed_runtime(const scr_model* model);
/* JSON with the landmark scheme, provenance, licence and report. Lives as long as the model. */
SCR_API const char* scr_model_metadata(const scr_model* model);

typedef struct scr_point {
  float x, y;
} scr_point;

/* A name, and the points that it stands for, counting from 0. */
typedef struct scr_part {
  const char* name;
  const int32_t* points;
  int32_t point_count;
} scr_part;

/* Where in a crop the mean of some points belongs, as shares of the crop's width and height. */
typedef struct scr_anchor {
  const int32_t* points;
  int32_t point_count;
  scr_point at;
} scr_anchor;

typedef struct scr_crop_template {
  const char* name;
  const scr_anchor* anchors;
  int32_t anchor_count;
} scr_crop_template;

/* What a model's points mean. Its arrays live as long as the model. */
typedef struct scr_scheme {
  size_t struct_size;
  const scr_part* points; /* those that have names */
  const scr_part* groups;
  const scr_part*
      measures; /* in the order of scr_face's, each with the points that it needs seen */
  const scr_crop_template* crop_templates; /* the default comes first */
  int32_t point_count, group_count, measure_count, crop_template_count;
} scr_scheme;

SCR_API scr_status scr_model_scheme(const scr_model* model, scr_scheme* scheme);
/* The group or the point of that name, such as "left_eye" or "nose_tip"; or NULL. */
SCR_API const scr_part* scr_model_part(const scr_model* model, const char* name);

/* Alignment ---------------------------------------------------------------------------------- */

typedef enum scr_format {
  SCR_FORMAT_GREY = 0,
  SCR_FORMAT_BGR = 1,
  SCR_FORMAT_RGB = 2,
  SCR_FORMAT_BGRA = 3,
  SCR_FORMAT_RGBA = 4,
  SCR_FORMAT_YUYV = 5,
  /* Of these three only the luma plane is read, and the image describes that plane. */
  SCR_FORMAT_NV12 = 6,
  SCR_FORMAT_NV21 = 7,
  SCR_FORMAT_I420 = 8
} scr_format;

typedef struct scr_image {
  size_t struct_size;
  const uint8_t* data; /* the top-left pixel */
  size_t size;         /* bytes in the buffer, from the lowest address that a pixel has */
  int32_t width;
  int32_t height;
  ptrdiff_t row_stride; /* bytes from one row to the next; negative for a bottom-up buffer */
  int32_t format;       /* an scr_format */
  /* To see the scene upright, turn the image clockwise by `rotation` (0, 90, 180 or 270 degrees)
   * and then, if `mirrored`, swap left and right. */
  int32_t rotation;
  int32_t mirrored;
  /* Bytes between pixels and between a pixel's channels, where they are not packed. Slower. */
  ptrdiff_t pixel_stride;
  ptrdiff_t channel_stride;
} scr_image;

/* Finite, with right > left and bottom > top. It may be oblong, and partly outside the image. */
typedef struct scr_box {
  float left, top, right, bottom;
} scr_box;

typedef struct scr_align_options {
  size_t struct_size;
  float roll_degrees; /* how far the face is turned clockwise in the upright scene */
} scr_align_options;

/* In the upright scene, with x right, y down and z away from the camera. Angles are in degrees. */
typedef struct scr_pose {
  float yaw;       /* positive when the nose turns toward the right */
  float pitch;     /* positive when it lifts */
  float roll;      /* positive when the head tilts clockwise */
  float matrix[9]; /* row by row: Ry(-yaw) Rx(-pitch) Rz(roll), from the head's frame */
} scr_pose;

/* Its arrays belong to the aligner and last until the aligner's next call. */
typedef struct scr_face {
  size_t struct_size;
  int32_t point_count;
  const scr_point* points;
  const float* expected_errors; /* each point's expected distance from the truth, in pixels */
  float confidence;             /* the probability that this is a fit and not a failure */
  scr_box box; /* as passed to scr_align; otherwise the fit's typical detector box */
  int32_t id;  /* from scr_track, counting from 1; otherwise 0 */
  /* Each of these is NULL if the model lacks it. */
  const float* depths;     /* each point's, in pixels away from the camera, with a mean of 0 */
  const float* visibility; /* the probability that each point can be seen */
  const scr_pose* pose;
  const float* measures; /* as scr_scheme names them; NaN where that part is hidden */
  int32_t measure_count;
} scr_face;

typedef struct scr_aligner scr_aligner;

SCR_API scr_status scr_aligner_create(const scr_model* model, scr_aligner** aligner);
/* Accepts NULL. */
SCR_API void scr_aligner_free(scr_aligner* aligner);

/* `options` may be NULL. The image is read in place, and only around the box. */
SCR_API scr_status scr_align(scr_aligner* aligner, const scr_image* image, scr_box box,
                             const scr_align_options* options, scr_face* face);

/* Finding ------------------------------------------------------------------------------------ */

typedef struct scr_find_options {
  size_t struct_size;
  /* The side of the smallest box to look for, at least SCR_SMALLEST_FACE. Time grows with the
   * image's area over its square. By default 24 up to 640x480, and growing with the image's
   * side to 64. */
  float min_size;
} scr_find_options;

/* Detects and aligns. Gives up to SCR_MAX_FACES faces, largest first. `options` may be NULL. */
SCR_API scr_status scr_find(scr_aligner* aligner, const scr_image* image,
                            const scr_find_options* options, int32_t* count);

/* One of the faces of the aligner's last scr_find or scr_track. */
SCR_API scr_status scr_aligner_face(const scr_aligner* aligner, int32_t index, scr_face* face);

/* Crops -------------------------------------------------------------------------------------- */

typedef struct scr_crop_options {
  size_t struct_size;
  const scr_anchor* anchors; /* a scr_crop_template's, or your own; at least two */
  int32_t anchor_count;
  int32_t width, height;
} scr_crop_options;

/* Turns, scales and shifts the image so that a face's points lie nearest to the anchors, and writes
 * the crop's rows, packed, into the `size` bytes at `pixels`. A colour format keeps its channels;
 * the others give grey. A mirrored image is flipped back, and what lies outside it is black. */
SCR_API scr_status scr_crop(const scr_image* image, const scr_point* points, int32_t point_count,
                            const scr_crop_options* options, uint8_t* pixels, size_t size);

/* As scr_crop, but from a YUV format to BGR, by ITU-R BT.601. Luma is from 16 to 235, or with
 * `full_range` from 0 to 255. Pixels must be packed. The chroma planes follow the luma's rows
 * within the image's `size`, with the same row stride, or for I420 half of it. */
SCR_API scr_status scr_crop_yuv(const scr_image* image, int full_range, const scr_point* points,
                                int32_t point_count, const scr_crop_options* options,
                                uint8_t* pixels, size_t size);

/* Tracking ----------------------------------------------------------------------------------- */

typedef struct scr_tracker_options {
  size_t struct_size;
  float min_size;     /* as for scr_find; by default it follows the sizes of the faces in sight */
  int32_t max_faces;  /* by default and at most, SCR_MAX_TRACKED_FACES */
  int32_t unsmoothed; /* turns the One Euro filter off */
} scr_tracker_options;

/* What is remembered of one video between frames. One thread at a time may use it. */
typedef struct scr_tracker scr_tracker;

/* `options` may be NULL. */
SCR_API scr_status scr_tracker_create(const scr_model* model, const scr_tracker_options* options,
                                      scr_tracker** tracker);
/* Accepts NULL. */
SCR_API void scr_tracker_free(scr_tracker* tracker);

/* Follows faces into the next frame. Faces come in order of id. A frame whose time is not after the
 * last one's counts as a thirtieth of a second later.
 * To change models in mid-video, pass an aligner of the new one. The faces keep their ids, and that
 * one call allocates. */
SCR_API scr_status scr_track(scr_aligner* aligner, scr_tracker* tracker, const scr_image* image,
                             double seconds, int32_t* count);

/* Timings ------------------------------------------------------------------------------------ */

#define SCR_TIMING_BUCKETS 576

/* Each scr_align, scr_find and scr_track is one frame.
 * buckets[i] counts the frames that took more than 2^(i/16) and at most 2^((i+1)/16) ns:
 * OpenTelemetry's exponential histogram at scale 4. */
typedef struct scr_timings {
  uint64_t total_ns;
  uint64_t buckets[SCR_TIMING_BUCKETS];
} scr_timings;

/* Adds the aligner's timings to `timings`, which starts zeroed, and clears the aligner's. */
SCR_API void scr_aligner_take_timings(scr_aligner* aligner, scr_timings* timings);

/* Telemetry ---------------------------------------------------------------------------------- */

/* All that an aligner records. */
typedef struct scr_report {
  size_t struct_size;
  scr_timings frame;
  scr_timings detection; /* the time outside alignment, of each frame that searched for faces */
  scr_timings alignment; /* the time in the cascade, of each frame that ran it */
  /* The app's own rate: the gaps from one frame's start to the next, but for pauses of over 2 s. */
  uint64_t gap_count;
  uint64_t gap_ns;
  uint64_t faces;      /* returned, over all frames */
  uint64_t faces_lost; /* by a tracker */
  double confidence_sum;
  uint64_t load_ns; /* the model's loading time, in the first report of it that has a frame */
  uint64_t frames_with_face;
} scr_report;

/* Adds the aligner's records to `report`, which starts zeroed, and clears the aligner's. */
SCR_API scr_status scr_aligner_take_report(scr_aligner* aligner, scr_report* report);

/* UTF-8 strings of 1 to 64 characters. Those after `device_type` may be NULL. */
typedef struct scr_batch_labels {
  size_t struct_size;
  const char* model;
  int32_t version;
  const char* device_type;
  const char* installation; /* 32 random hexadecimal digits, kept for as long as the app is */
  const char* os;
  const char* thermal_state; /* "nominal", "fair", "serious" or "critical" */
  const char* failure;     /* why this version was dropped: "download", "load" or "incompatible" */
  int32_t simulated;       /* an emulator, a simulator or made-up figures */
  const char* device_name; /* what people call this one device */
} scr_batch_labels;

/* Writes the JSON that the service's POST /v1/telemetry takes, with a fresh id and the time.
 * `*json` is NULL if there is neither a frame nor a failure to report. Otherwise it lasts until
 * this thread's next call of this function. */
SCR_API scr_status scr_report_batch(const scr_report* report, const scr_batch_labels* labels,
                                    const char** json);

#ifdef __cplusplus
}
#endif

#endif /* SCRALIGN_H_ */
