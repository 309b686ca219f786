/* A model that follows its file. */
#pragma once

#include <scralign.h>
#include <sys/stat.h>

#include "spool.h"

typedef struct watched_model {
  const char* path;
  struct stat seen;
  release release;
  scr_model* model; /* NULL until one has loaded */
  scr_aligner* aligner;
  scr_model* first; /* what the program began with, and relies on; it is kept to the end */
} watched_model;

/* Loads the file if it has changed. One that is no good is reported, and the last model stays. */
void refresh_model(watched_model* watched, const char* spool);
/* Spools what the model has recorded, and frees it unless it is the first. */
void close_model(watched_model* watched, const char* spool);
