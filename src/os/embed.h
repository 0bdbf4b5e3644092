/* Putting a file into the program. */
#ifndef CONV_OS_EMBED_H
#define CONV_OS_EMBED_H

/* Each format of object file has its own names for read-only data and for a private symbol. */
#if defined __APPLE__
#define EMBED_SECTION ".const"
#define EMBED_LABEL(label) ".globl _" label "\n.private_extern _" label "\n_" label ":\n"
#elif defined _WIN32
#define EMBED_SECTION ".section .rdata,\"dr\""
#define EMBED_LABEL(label) ".globl " label "\n" label ":\n"
#else
#define EMBED_SECTION ".section .rodata"
#define EMBED_LABEL(label) ".globl " label "\n.hidden " label "\n" label ":\n"
#endif

/* Defines `const char name[]`, the file's bytes and a zero, and `name_end[]` at that zero. The path
 * is from the project's root, and the makefile must name the file as a prerequisite. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(EMBED_SECTION "\n.balign 16\n" EMBED_LABEL(                                            \
        #name) ".incbin \"" path "\"\n" EMBED_LABEL(#name "_end") ".byte 0\n.text")

#endif
