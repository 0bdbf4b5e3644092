/* What signals do to a command that writes files. */
#ifndef CONV_CLI_SIGNALS_H
#define CONV_CLI_SIGNALS_H

/* From now on, a signal that ends the process first removes its unfinished files, and a closed pipe
 * or a limit on file size is an ordinary failed write. */
void signals_protect_outputs(void);

/* For when the work is done: whoever saw the command die now would run it again. */
void signals_ignore_interrupts(void);

#endif
