/* scralign: landmark alignment for small devices.
 *
 * Threads. An scr_model never changes after loading, so any number of threads may share it.
 * An scr_aligner is working memory: give each thread its own. Only scr_aligner_take_timings may
 * be called while another thread uses the same aligner.
 *
 * Memory. Loading a model and creating an aligner allocate; a successful scr_align does not.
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
 *   scr_box box = {200, 120, 440, 360};
 *   scr_face face = {sizeof face};
 *   if (scr_align(aligner, &image, box, NULL, &face) == SCR_OK) {
 *     printf("%f %f\n", face.points[0].x, face.points[0].y);
 *   }
 *   scr_aligner_free(aligner);
 *   scr_model_free(model);
 *
 * Structs that begin with `struct_size` may gain fields at their end. Set it to their sizeof.
 */
#ifndef SCRALIGN_H_
#define SCRALIGN_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SCR_API __attribute__((visibility("default")))

#define SCR_MAX_IMAGE_SIDE 32768
#define SCR_MAX_MODEL_BYTES (256 << 20)

typedef enum scr_status {
  SCR_OK = 0,
  SCR_ERROR_ARGUMENT = 1,
  SCR_ERROR_FILE = 2,          /* the model file cannot be read */
  SCR_ERROR_MODEL_CORRUPT = 3, /* not a model, truncated or damaged */
  SCR_ERROR_MODEL_TOO_NEW = 4, /* needs a later runtime */
  SCR_ERROR_MEMORY = 5
} scr_status;

/* Why the last call on this thread failed. Valid until this thread's next failing call. */
SCR_API const char* scr_last_error(void);

/* The kernels in use: "avx2" or "portable". All give the same results. They are the fastest that
 * the processor runs, unless the environment variable SCRALIGN_KERNELS names another of them. */
SCR_API const char* scr_kernel_target(void);

/* Models ------------------------------------------------------------------------------------- */

typedef struct scr_model scr_model;

SCR_API scr_status scr_model_load_file(const char* path, scr_model** model);
/* The bytes are copied. */
SCR_API scr_status scr_model_load_buffer(const void* bytes, size_t size, scr_model** model);
/* Aligners keep what they need of a model, so the order of freeing is free. Accepts NULL. */
SCR_API void scr_model_free(scr_model* model);

SCR_API int32_t scr_model_point_count(const scr_model* model);
/* JSON with the landmark scheme, provenance, licence and report. Lives as long as the model. */
SCR_API const char* scr_model_metadata(const scr_model* model);

/* Alignment ---------------------------------------------------------------------------------- */

typedef enum scr_format {
  SCR_FORMAT_GREY = 0, /* also the luma plane of a planar YUV frame */
  SCR_FORMAT_BGR = 1,
  SCR_FORMAT_RGB = 2,
  SCR_FORMAT_BGRA = 3,
  SCR_FORMAT_RGBA = 4
} scr_format;

typedef struct scr_image {
  size_t struct_size;
  const uint8_t* data; /* the top-left pixel */
  size_t size;         /* bytes that may be read from `data` */
  int32_t width;
  int32_t height;
  size_t row_stride; /* bytes from one row to the next */
  int32_t format;    /* an scr_format */
} scr_image;

typedef struct scr_point {
  float x, y;
} scr_point;

/* Finite, with right > left and bottom > top. It may be oblong, and partly outside the image. */
typedef struct scr_box {
  float left, top, right, bottom;
} scr_box;

typedef struct scr_align_options {
  size_t struct_size;
  float roll_degrees; /* how far the face is turned clockwise on screen, roughly */
} scr_align_options;

/* Its arrays belong to the aligner and last until the aligner's next call. */
typedef struct scr_face {
  size_t struct_size;
  int32_t point_count;
  const scr_point* points;
  const float* expected_errors; /* each point's expected distance from the truth, in pixels */
  float confidence;             /* the probability that this is a fit and not a failure */
} scr_face;

typedef struct scr_aligner scr_aligner;

SCR_API scr_status scr_aligner_create(const scr_model* model, scr_aligner** aligner);
/* Accepts NULL. */
SCR_API void scr_aligner_free(scr_aligner* aligner);

/* `options` may be NULL. The image is read in place, and only around the box. */
SCR_API scr_status scr_align(scr_aligner* aligner, const scr_image* image, scr_box box,
                             const scr_align_options* options, scr_face* face);

/* Timings ------------------------------------------------------------------------------------ */

#define SCR_TIMING_BUCKETS 576

/* buckets[i] counts the frames that took more than 2^(i/16) and at most 2^((i+1)/16) ns:
 * OpenTelemetry's exponential histogram at scale 4. */
typedef struct scr_timings {
  uint64_t total_ns;
  uint64_t buckets[SCR_TIMING_BUCKETS];
} scr_timings;

/* Adds the aligner's timings to `timings`, which starts zeroed, and clears the aligner's. */
SCR_API void scr_aligner_take_timings(scr_aligner* aligner, scr_timings* timings);

#ifdef __cplusplus
}
#endif

#endif /* SCRALIGN_H_ */
