/* Loads a library as a job would, and exits 0 only if the file that the loader chose ends in the given version.
 * Without a version, it prints that of the host's file which is mounted there.
 * Usage: which-library NAME [VERSION] */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    char path[PATH_MAX];
    struct link_map *map;
    void *library = dlopen(arguments[1], RTLD_LAZY);
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) || !realpath(map->l_name, path)) return puts("not found"), 2;
    if (count < 3) {
        char line[2 * PATH_MAX], source[PATH_MAX], target[PATH_MAX];
        FILE *mounts = fopen("/proc/self/mountinfo", "r");
        while (fgets(line, sizeof line, mounts))
            if (sscanf(line, "%*s %*s %*s %4095s %4095s", source, target) == 2 && !strcmp(target, path))
                return puts(strstr(source, ".so.") + 4), 0;
        return 1;
    }
    puts(path);
    return !!strcmp(strstr(path, ".so.") + 4, arguments[2]);
}
