#include "cli/mistakes.h"

#include <unistd.h>

#include "base/error.h"
#include "base/number_text.h"
#include "base/spelling.h"
#include "cli/guess.h"
#include "cli/messages.h"
#include "io/format.h"
#include "io/metadata/units.h"

static const foreign_word foreign_commands[] = {
    {"version", "did you mean `conv --version`?"},
    {"list ls kernels", "`conv filters` lists the filters, and `conv devices` the devices"},
    {"info gpu gpus backends", "did you mean `conv devices`?"},
    {"diff psnr ssim", "did you mean `conv compare`?"},
    {"eval evaluate calc formula", "formulas are `conv apply -e`, as in -e 'x / gaussian(x, 50)'"},
    {"deblur unblur restore", "did you mean `conv deconvolve`?"},
    {"test check course 1 2 3", "the course run is `conv -f N`, as in `conv -f 1`"},
    {0},
};

static const foreign_word foreign_options[] = {
    {"kernel weights matrix mask k",
     "-f takes the weights, as in -f \"1 2 1; 2 4 2; 1 2 1\" or -f kernel.csv"},
    {"in-place inplace overwrite force", "an output is always replaced, and -o may name the input"},
    {"outdir outfile dest destination dir", "-o names the output, or with a slash a folder"},
    {"gpu cuda opencl cpu", "-b names the back end, as in -b cuda"},
    {"jobs workers cores j", "did you mean --threads?"},
    {"pad padding boundary edge", "did you mean --border?"},
    {"dtype depth bits", "did you mean --type?"},
    {"roi rect rectangle", "did you mean --region?"},
    {"divisor gain", "did you mean --scale? It takes fractions, such as 1/16"},
    {"expression expr eval calc fx", "did you mean -e, which takes a formula?"},
    {"stride decimate downsample subsample shrink", "did you mean --step?"},
    {"pixel-size voxel-size resolution", "did you mean --spacing?"},
    {"offset delta", "did you mean --bias?"},
    {0},
};

static const foreign_word optics_options[] = {
    {"na aperture wavelength lambda emission excitation immersion ri ni pinhole",
     "the optics go into the PSF, as in --psf widefield:na=1.4,wavelength=520nm,immersion=oil"},
    {"pixel voxel dx dy dz dxy resxy resz", "did you mean --spacing, as in 65nm,65nm,0.2um?"},
    {0},
};

conv_status mistake_in_command(char *const *words, conv_error *error) {
    const char *word = words[0];
    spelling search = {.typed = word, .length = strlen(word)};
    for (int i = COMMAND_COURSE + 1; i < COMMAND_COUNT && !format_by_file_name(word); i++)
        spelling_offer(&search, usages[i].name);
    const char *advice = spelling_advice(foreign_commands, word, search.length);
    if (advice)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown command '%s'; %s", word, advice);
    /* The nearest to `conv filter photo.jpg` is the one that lists filters. */
    if (search.nearest && !(search.nearest == usages[COMMAND_FILTERS].name && words[1]))
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown command '%s'; did you mean `conv %s`?",
                    word, search.nearest);
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "unknown command '%s'; `conv --help` lists them. To filter a picture, try: %s",
                word, guess_command(COMMAND_APPLY, words).text);
}

static bool has_option(command_id command, const char *word) {
    option_list options = usage_options(&usages[command]);
    const option_row *option = usage_find_option(&options, word);
    return option && option->help;
}

/* A later word that is a command's name, or COMMAND_COURSE. */
static command_id find_misplaced_command(char *const *words) {
    while (*words && usage_find(*words) == COMMAND_COURSE)
        words++;
    return *words ? usage_find(*words) : COMMAND_COURSE;
}

static conv_status refuse_order(command_id named, conv_error *error) {
    return FAIL(error, CONV_ERROR_ARGUMENT, "a command's name comes first, as in: conv %s %s",
                usages[named].name, usages[named].arguments);
}

conv_status mistake_in_option(command_id command, const char *word, char *const *words,
                              conv_error *error) {
    bool is_course = command == COMMAND_COURSE,
         filters_files = command == COMMAND_APPLY || command == COMMAND_DECONVOLVE;
    if (is_course && find_misplaced_command(words) != COMMAND_COURSE)
        return refuse_order(find_misplaced_command(words), error);
    const char *name = word + strspn(word, "-");
    spelling search = {.typed = name, .length = strcspn(name, "=")};
    const char *advice =
        command == COMMAND_DECONVOLVE ? spelling_advice(optics_options, name, search.length) : NULL;
    if (advice)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown option '%s'; %s", word, advice);
    if ((is_course || filters_files) && guess_is_filter_option(word))
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "unknown option '%s'; a filter's numbers follow its name, after a colon. Try: %s", word,
            guess_command(is_course ? COMMAND_APPLY : command, words).text);
    if (command == COMMAND_DECONVOLVE && strcmp(word, "-f") == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "unknown option '-f'; --psf names the blur to undo");
    for (command_id other = COMMAND_APPLY; other <= COMMAND_DECONVOLVE; other++)
        if ((is_course || command == COMMAND_APPLY) && other != command && has_option(other, word))
            return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is an option of `conv %s`; try: %s", word,
                        usages[other].name, guess_command(other, words).text);

    advice = spelling_advice(foreign_options, name, search.length);
    if (advice && command == COMMAND_APPLY)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown option '%s'; %s", word, advice);
    option_list options = usage_options(&usages[command]);
    for (int row = 0; row < options.count; row++)
        spelling_offer(&search, options.rows[row]->name);
    if (search.nearest)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown option '%s'; did you mean --%s?", word,
                    search.nearest);
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown option '%s'; --help lists the options", word);
}

conv_status mistake_in_operand(command_id command, const settings *request, conv_error *error) {
    const char *word = request->operands[0];
    if (command != COMMAND_COURSE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unexpected argument '%s'; see `conv %s --help`",
                    word, usages[command].name);
    if (find_misplaced_command(request->words) != COMMAND_COURSE)
        return refuse_order(find_misplaced_command(request->words), error);
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "unexpected argument '%s'. For the course run on it, try: conv -f %s -i %s; or to "
                "filter it: %s",
                word, shell_word(request->filters.count ? request->filters.names[0] : "1").text,
                shell_word(word).text, guess_command(COMMAND_APPLY, request->words).text);
}

conv_status mistake_check_dashes(command_id command, const char *word, char *const *words,
                                 conv_error *error) {
    if (!word || word[0] != '-' || strspn(word + 1, "abcdefghijklmnopqrstuvwxyz") < 2)
        return CONV_OK;
    if (has_option(command, word) && strcmp(word + 1, help_option.name) != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' needs two dashes: -%s", word, word);
    return guess_is_filter_option(word) ? mistake_in_option(command, word, words, error) : CONV_OK;
}

conv_status mistake_check_after_filter(const char *word, conv_error *error) {
    double number;
    if (!word || access(word, F_OK) == 0 ||
        !(number_parse(word, strcspn(word, ",;"), '.', &number) || unit_named(word).unit))
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "'%s' stands apart from the filter; a filter with spaces needs quotes, as in "
                "-f \"1 2 1\", and a name takes a colon, as in -f gaussian:2",
                word);
}

conv_status mistake_check_after_formula(const char *word, conv_error *error) {
    if (!word || !*word || word[strspn(word, "+*/^=")] != '\0')
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "'%s' stands apart from the formula, which needs quotes, as in -e 'x + 1'", word);
}
