#include "spool.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { kLabelBytes = 4 * 64 + 1 };

/* The file's first line, or NULL. */
static const char* read_line(const char* path, char label[kLabelBytes]) {
  FILE* file = fopen(path, "r");
  const int is_read = file && fscanf(file, "%256[^\n]", label) == 1;
  if (file) fclose(file);
  return is_read ? label : NULL;
}

static const char* read_label(const char* folder, const char* name, char label[kLabelBytes]) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return read_line(path, label);
}

static void drop_oldest(const char* folder) {
  char pattern[PATH_MAX];
  glob_t batches;
  snprintf(pattern, sizeof pattern, "%s/batch-*.json", folder);
  if (glob(pattern, 0, NULL, &batches) != 0) return;
  for (size_t i = 0; i + SCR_MAX_SPOOLED_BATCHES < batches.gl_pathc; ++i)
    remove(batches.gl_pathv[i]);
  globfree(&batches);
}

/* Renamed into place, so that half a file is never read. */
static void write_file(const char* folder, const char* name, const char* text) {
  char draft[PATH_MAX], path[PATH_MAX];
  snprintf(draft, sizeof draft, "%s/.draft-%ld", folder, (long)getpid());
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE* file = fopen(draft, "w");
  const int is_written = file && fputs(text, file) >= 0;
  if (!file || fclose(file) != 0 || !is_written || rename(draft, path) != 0) {
    perror(path);
    remove(draft);
  }
}

void set_label(const char* folder, const char* name, const char* label) {
  if (folder) write_file(folder, name, label ? label : "");
}

int spool_batch(const char* folder, const release* release, scr_aligner* aligner,
                const char* failure) {
  if (!folder || !release->version) return 0;
  char id[kLabelBytes], type[kLabelBytes], device_name[kLabelBytes], heat[kLabelBytes];
  struct utsname system;
  uname(&system);
  const scr_batch_labels labels = {
      .struct_size = sizeof labels,
      .model = release->model,
      .version = release->version,
      .device_type = read_label(folder, "device_type", type) ? type : system.machine,
      .installation = read_label(folder, "installation", id), /* sync.sh makes it */
      .os = system.sysname,
      .thermal_state = read_line(SCR_THERMAL_FILE, heat) ? scr_thermal_state(heat) : NULL,
      .failure = failure,
      .device_name = read_label(folder, "device_name", device_name)};
  scr_report report = {.struct_size = sizeof report};
  const char* json;
  if ((aligner && scr_aligner_take_report(aligner, &report)) ||
      scr_report_batch(&report, &labels, &json)) {
    fprintf(stderr, "no telemetry: %s\n", scr_last_error());
    return 1;
  }
  if (json) {
    char name[64];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, sizeof name, "batch-%011lld%09ld.json", (long long)now.tv_sec, now.tv_nsec);
    write_file(folder, name, json);
    drop_oldest(folder);
  }
  return 0;
}
