/* Putting a file into the program. */
#ifndef CONV_OS_EMBED_H
#define CONV_OS_EMBED_H

/* Defines `const char name[]`: the file's bytes and a zero. The path is from the project's root,
 * and the makefile must name the file as a prerequisite. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #name "\n.hidden " #name "\n" #name        \
            ":\n.incbin \"" path "\"\n.byte 0\n.popsection")

#endif
