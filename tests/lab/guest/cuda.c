/* A libcuda.so.1 with only cuInit. Its version is the end of its own file name. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK, NO_DEVICE = 100, MISMATCH = 803, UNKNOWN = 999 };

int cuInit(unsigned flags) {
    Dl_info self;
    char path[PATH_MAX], fault[PATH_MAX], loaded[32] = "";
    dladdr(cuInit, &self);
    const char *version = strstr(realpath(self.dli_fname, path), ".so.") + 4;
    FILE *file = fopen("/sys/module/nvidia/version", "r");
    if (!file || fscanf(file, "%31s", loaded) != 1) return NO_DEVICE;
    if (strcmp(loaded, version)) return MISMATCH;
    snprintf(fault, sizeof fault, "/etc/lab/faults/cuda-fails-%s", loaded);
    return access("/dev/nvidia-uvm", F_OK) || !access(fault, F_OK) ? UNKNOWN : OK;
}
