/* Putting a file into the program. */
#ifndef CONV_OS_EMBED_H
#define CONV_OS_EMBED_H

#define EMBED_LABEL(label) ".globl " label "\n.hidden " label "\n" label ":\n"

/* Defines `const char name[]`, the file's bytes and a zero, and `name_end[]` at that zero. The path
 * is from the project's root, and the makefile must name the file as a prerequisite. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n.balign 16\n" EMBED_LABEL(                                      \
        #name) ".incbin \"" path "\"\n" EMBED_LABEL(#name "_end") ".byte 0\n.popsection")

#endif
