#include "watched_model.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* sync.sh links the path to a file named like face@3.scrm. */
static release release_of(const char* real_path) {
  release named = {"", 0};
  sscanf(strrchr(real_path, '/') + 1, "%64[^@]@%9d", named.model, &named.version);
  return named;
}

static int is_same_file(const struct stat* a, const struct stat* b) {
  return a->st_ino == b->st_ino && a->st_size == b->st_size &&
         a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Returns NULL, or the kind of failure. */
static const char* load(watched_model* next, const char* real_path) {
  scr_status status = scr_model_load_file(real_path, &next->model);
  if (status || (status = scr_aligner_create(next->model, &next->aligner))) {
    fprintf(stderr, "%s: %s\n", real_path, scr_last_error());
    return scr_load_failure(status) ? scr_load_failure(status) : "load";
  }
  const char* objection = next->first ? scr_swap_objection(next->first, next->model) : NULL;
  if (objection) fprintf(stderr, "%s: %s\n", real_path, objection);
  return objection ? "incompatible" : NULL;
}

void refresh_model(watched_model* watched, const char* spool) {
  char real_path[PATH_MAX];
  watched_model next = {.path = watched->path, .first = watched->first};
  if (stat(watched->path, &next.seen) != 0 || is_same_file(&next.seen, &watched->seen) ||
      !realpath(watched->path, real_path))
    return;
  watched->seen = next.seen;
  next.release = release_of(real_path);
  const char* failure = load(&next, real_path);
  if (failure) {
    spool_batch(spool, &next.release, NULL, failure);
    close_model(&next, spool);
  } else {
    close_model(watched, spool);
    if (!next.first) next.first = next.model;
    *watched = next;
    fprintf(stderr, "loaded %s\n", real_path);
  }
}

void close_model(watched_model* watched, const char* spool) {
  spool_batch(spool, &watched->release, watched->aligner, NULL);
  scr_aligner_free(watched->aligner);
  if (watched->model != watched->first) scr_model_free(watched->model);
}
