/* This asks CPUID itself, since __builtin_cpu_supports() needs the compiler's library, and that of
 * zig, which builds the wheels, answers no to everything. */
#include "cpu/processor.h"

#include <pthread.h>

static processor found;

#ifdef __x86_64__
#include <cpuid.h>
#include <string.h>

typedef struct leaf {
    unsigned eax, ebx, ecx, edx;
} leaf;

/* Zeros where the processor has no such leaf. */
static leaf read_leaf(unsigned number) {
    leaf read = {0};
    __get_cpuid_count(number, 0, &read.eax, &read.ebx, &read.ecx, &read.edx);
    return read;
}

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* XCR0 names the registers that the system saves when it switches threads. */
static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static void read_model(void) {
    const leaf text[] = {read_leaf(0x80000002), read_leaf(0x80000003), read_leaf(0x80000004)};
    char padded[sizeof found.model] = "";
    memcpy(padded, text, sizeof text);
    const char *start = padded + strspn(padded, " ");
    size_t length = strlen(start);
    while (length > 0 && start[length - 1] == ' ')
        length--;
    memcpy(found.model, start, length);
}

static void ask_processor(void) {
    enum { YMM_REGISTERS = 0x06, ZMM_REGISTERS = 0xe0 };
    const leaf basic = read_leaf(1), extended = read_leaf(7);
    unsigned saved = basic.ecx & bit_OSXSAVE ? saved_registers() : 0;
    found.is_amd = read_leaf(0).ebx == signature_AMD_ebx;
    found.has_avx2 = has_all(saved, YMM_REGISTERS) && has_all(basic.ecx, bit_AVX | bit_FMA) &&
                     has_all(extended.ebx, bit_AVX2);
    found.has_avx512 =
        found.has_avx2 && has_all(saved, ZMM_REGISTERS) &&
        has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
    found.has_vnni = found.has_avx512 && has_all(extended.ecx, bit_AVX512VNNI);
    read_model();
}
#else
static void ask_processor(void) {
}
#endif

/* Asks once, since a virtual machine takes microseconds over each leaf. */
const processor *this_processor(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_processor);
    return &found;
}
