// The software adapter takes its memory from `posix_memalign`, so this, preloaded, makes it a card of
// 100 MB. A file named `freed` in the working folder stands for other programs' giving memory back.
#include <errno.h>
#include <malloc.h>
#include <unistd.h>

static _Atomic size_t taken;

int posix_memalign(void **memory, size_t alignment, size_t size) {
    if (size > (4 << 20) && (taken += size) > (100 << 20) && access("freed", F_OK)) return ENOMEM;
    return (*memory = memalign(alignment, size)) ? 0 : ENOMEM;
}
