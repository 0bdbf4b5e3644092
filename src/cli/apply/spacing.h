/* Lengths with units: the operation follows the spacing of the image that it is run on. */
#ifndef CONV_CLI_APPLY_SPACING_H
#define CONV_CLI_APPLY_SPACING_H

#include "cli/apply/open_job.h"

/* Gives the job the spacing of the reader's page, and its executor an operation for that. */
conv_status spacing_follow(open_job *job, conv_error *error);

/* Destroys any such operation. */
void spacing_leave(open_job *job);

#endif
