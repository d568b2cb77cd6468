/* Preloaded, this refuses executable memory as a hardened system does. The loader's own mappings do not pass here. */

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (protection & PROT_EXEC) return errno = EACCES, MAP_FAILED;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

void *mmap64(void *, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

int mprotect(void *address, size_t size, int protection) {
    if (protection & PROT_EXEC) return errno = EACCES, -1;
    return (int)syscall(SYS_mprotect, address, size, protection);
}
