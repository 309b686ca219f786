/* Tracks faces in raw frames from a file or a pipe, and prints a line of JSON for each frame. */
#include <scralign.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "spool.h"
#include "watched_model.h"

static const char kUsage[] =
    "usage: track_frames [OPTION]... MODEL WIDTHxHEIGHT [FRAMES]\n"
    "  -f FORMAT  i420 (the default), nv12, yuyv, grey, bgr or rgb\n"
    "  -r FPS     the frame rate; by default 30\n"
    "  -t FOLDER  write a telemetry batch there each minute, and at the end\n"
    "  -d TYPE    the device type that batches name\n"
    "  -n NAME    what people call this device\n";

enum { kBatchSeconds = 60 };

typedef struct format {
  const char* name;
  scr_format code;
  int pixel_bytes, has_chroma_planes;
} format;

static const format kFormats[] = {{"i420", SCR_FORMAT_I420, 1, 1}, {"nv12", SCR_FORMAT_NV12, 1, 1},
                                  {"yuyv", SCR_FORMAT_YUYV, 2, 0}, {"grey", SCR_FORMAT_GREY, 1, 0},
                                  {"bgr", SCR_FORMAT_BGR, 3, 0},   {"rgb", SCR_FORMAT_RGB, 3, 0}};

static volatile sig_atomic_t is_stopping;

static void stop(int signal_number) { is_stopping = signal_number; }

static _Noreturn void die(const char* subject, const char* cause) {
  fprintf(stderr, "%s: %s\n", subject, cause);
  exit(1);
}

static scr_image describe_frames(const char* format_name, const char* size) {
  const format* chosen = NULL;
  for (size_t i = 0; i < sizeof kFormats / sizeof *kFormats; ++i) {
    if (strcmp(format_name, kFormats[i].name) == 0) chosen = &kFormats[i];
  }
  if (!chosen) die(format_name, "the format must be i420, nv12, yuyv, grey, bgr or rgb");
  int width, height;
  if (sscanf(size, "%6dx%6d", &width, &height) != 2 || width < 1 || height < 1 ||
      width > SCR_MAX_IMAGE_SIDE || height > SCR_MAX_IMAGE_SIDE)
    die(size, "the size must be like 640x480");
  const size_t row_bytes = (size_t)width * chosen->pixel_bytes;
  const size_t chroma_bytes = 2 * (size_t)((width + 1) / 2) * ((height + 1) / 2);
  return (scr_image){.struct_size = sizeof(scr_image),
                     .size = row_bytes * height + chosen->has_chroma_planes * chroma_bytes,
                     .width = width,
                     .height = height,
                     .row_stride = (ptrdiff_t)row_bytes,
                     .format = chosen->code};
}

static void print_faces(const scr_aligner* aligner, long frame, int count) {
  printf("{\"frame\": %ld, \"faces\": [", frame);
  for (int i = 0; i < count; ++i) {
    scr_face face = {.struct_size = sizeof face};
    scr_aligner_face(aligner, i, &face);
    printf("%s{\"id\": %d, \"confidence\": %.3f, \"points\": [", i ? ", " : "", face.id,
           face.confidence);
    for (int p = 0; p < face.point_count; ++p)
      printf("%s[%.2f, %.2f]", p ? ", " : "", face.points[p].x, face.points[p].y);
    printf("]}");
  }
  puts("]}");
  fflush(stdout);
}

/* Returns how many bytes of an unfinished frame were left. */
static size_t track(FILE* input, scr_image image, double fps, watched_model* watched,
                    const char* spool) {
  uint8_t* const pixels = malloc(image.size);
  scr_tracker* tracker;
  if (!pixels) die("a frame", "out of memory");
  if (scr_tracker_create(watched->model, NULL, &tracker)) die(watched->path, scr_last_error());
  image.data = pixels;
  time_t spooled_at = time(NULL);
  size_t got = 0;
  for (long frame = 0; !is_stopping && (got = fread(pixels, 1, image.size, input)) == image.size;
       ++frame) {
    int32_t count;
    refresh_model(watched, spool);
    if (scr_track(watched->aligner, tracker, &image, frame / fps, &count))
      die("a frame", scr_last_error());
    print_faces(watched->aligner, frame, count);
    /* A board's clock may also jump back. */
    if (llabs(time(NULL) - spooled_at) >= kBatchSeconds) {
      spool_batch(spool, &watched->release, watched->aligner, NULL);
      spooled_at = time(NULL);
    }
  }
  scr_tracker_free(tracker);
  free(pixels);
  return is_stopping ? 0 : got;
}

int main(int count, char** arguments) {
  const char* format_name = "i420";
  double fps = 30;
  const char *spool = NULL, *device_type = NULL, *device_name = NULL;
  int option;
  while ((option = getopt(count, arguments, "f:r:t:d:n:")) != -1 && option != '?') {
    if (option == 'f') format_name = optarg;
    if (option == 'r' && !((fps = atof(optarg)) > 0)) die(optarg, "the frame rate must be above 0");
    if (option == 't') spool = optarg;
    if (option == 'd') device_type = optarg;
    if (option == 'n') device_name = optarg;
  }
  if (option == '?' || count - optind < 2 || count - optind > 3) return fputs(kUsage, stderr), 2;
  const scr_image image = describe_frames(format_name, arguments[optind + 1]);
  const char* const source = arguments[optind + 2];
  FILE* const input = source ? fopen(source, "rb") : stdin;
  if (!input) return perror(source), 1;
  watched_model watched = {.path = arguments[optind]};
  if (access(watched.path, R_OK) != 0) return perror(watched.path), 1;
  set_label(spool, "device_type", device_type);
  set_label(spool, "device_name", device_name);
  /* It has nothing to write, but its labels are checked. */
  if (spool_batch(spool, &(release){"model", 1}, NULL, NULL)) return 1;
  refresh_model(&watched, spool);
  if (!watched.model) return 1;

  /* Without SA_RESTART, these also end a wait for a frame. */
  const struct sigaction stopping = {.sa_handler = stop};
  sigaction(SIGINT, &stopping, NULL);
  sigaction(SIGTERM, &stopping, NULL);
  sigaction(SIGPIPE, &stopping, NULL);
  const size_t left_over = track(input, image, fps, &watched, spool);
  close_model(&watched, spool);
  scr_model_free(watched.first);
  if (left_over || (ferror(input) && !is_stopping))
    die(source ? source : "the input", "it ends inside a frame: check the size and the format");
  return 0;
}
