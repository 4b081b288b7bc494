/* Preloaded into every process of a lab host. uname() reports the lab's kernel release, and the module
 * system calls go to the kernel stand-in, so the real modprobe runs with the host's real configuration. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

static int ask_kernel(const char *verb, const char *subject, const char *options) {
    if (geteuid()) return errno = EPERM, -1;
    pid_t child = fork();
    if (!child) {
        execl("/usr/local/sbin/lab-kernel", "lab-kernel", verb, subject, options, NULL);
        _exit(ENOSYS);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0) return -1;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    return errno ? -1 : 0;
}

static int load_file(int fd, const char *options) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
    return ask_kernel("load", path, options);
}

int init_module(void *image, unsigned long size, const char *options) {
    int fd = memfd_create("module", 0);
    return write(fd, image, size) < 0 ? -1 : load_file(fd, options);
}

int delete_module(const char *name, unsigned flags) { return ask_kernel("unload", name, NULL); }

long syscall(long number, ...) {
    static long (*real)(long, ...);
    long a[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_finit_module) return load_file(a[0], (const char *)a[1]);
    if (!real) real = dlsym(RTLD_NEXT, "syscall");
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void overwrite(char *field, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    long size = read(fd, field, _UTSNAME_LENGTH - 1);
    if (size > 0) field[size] = 0;
    close(fd);
}

int uname(struct utsname *name) {
    int result = syscall(SYS_uname, name), saved = errno;
    overwrite(name->release, "/run/lab/kernel");
    /* systemd crashes when told of another architecture than its own. */
    if (!strncmp(program_invocation_short_name, "python", 6)) overwrite(name->machine, "/etc/lab/machine");
    errno = saved;
    return result;
}
