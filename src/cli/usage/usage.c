#include "cli/usage/usage.h"

#include <assert.h>

#include "cli/usage/options.h"

/* clang-format off */
#define VIDEO_RECIPE \
    "# Video, with its rate, colours and sound:\n" \
    "probe() { ffprobe -v error -select_streams v:0 -show_entries \"stream=$1\" -of default=nw=1:nk=1 \\\n" \
    "    in.mp4 | sed 's,N/A,0,; s,:,/,'; }\n" \
    "rate=$(probe r_frame_rate) space=$(probe color_space) exact=flags=accurate_rnd+full_chroma_int\n" \
    "tags=colorspace=$space:color_primaries=$(probe color_primaries):color_trc=$(probe color_transfer)\n" \
    "ffmpeg -i in.mp4 -vf \"fps=$rate:start_time=0,scale=$exact\" -f image2pipe -c:v ppm - |\n" \
    "    conv apply -f gaussian:2 - -o - |\n" \
    "    ffmpeg -framerate \"$rate\" -f image2pipe -i - -i in.mp4 -map 0 -map '1:a?' -c:a copy \\\n" \
    "        -vf \"setparams=$tags,scale=$exact,setsar=$(probe sample_aspect_ratio)\" \\\n" \
    "        -colorspace \"$space\" -pix_fmt \"$(probe pix_fmt)\" out.mp4\n"
/* clang-format on */

const command_usage usages[COMMAND_COUNT] = {
    [COMMAND_COURSE] =
        {
            .name = "",
            .arguments = "[-f FILTER] [-i IMAGE] [-b BACKEND] [-d DEVICE]",
            .summary = "the course run",
            .description =
                "The course run times a back end against serialConv(), checks every pixel, and "
                "writes the two results to output.bmp and ref.bmp in the working directory. The "
                "border is zero and results wrap modulo 256, as in the course.",
            .groups = {{"Options", course_options}},
            .examples = "conv -f 2\n"
                        "conv -f 3 -b cuda -i photo.png\n"
                        "conv apply -f gaussian:2 photo.jpg -o soft.jpg\n",
        },
    [COMMAND_APPLY] =
        {
            .name = "apply",
            .arguments = "-f FILTER | -e FORMULA [options] INPUT... -o OUTPUT",
            .summary = "filter images",
            .description =
                "Filters images and volumes: out = scale * sum(weight * pixel) + bias, "
                "on each channel. An INPUT is an image file, a folder, or - for "
                "standard input. A FORMULA has + - * / ^, comparisons, abs sqrt exp log "
                "atan atan2 hypot min max clip where, and every named filter, as in "
                "sobel_x(x). Statements such as 'm = box(x, 9);' may come first. Results "
                "parted by commas become channels, and a mean(...) is printed.",
            .operands = OFFER_FILES,
            .groups = {{"Filter", sum_options},
                       {"Missing data", missing_data_options},
                       {"Files", file_options},
                       {"Running", running_options}},
            .examples =
                "conv apply -f gaussian:2 photo.jpg -o soft.jpg\n"
                "conv apply -f gaussian:1 -f sobel photo.jpg -o edges.png\n"
                "conv apply -f gaussian:2,2,0.7 stack.tif -o smooth.tif\n"
                "conv apply -f \"1 2 1; 2 4 2; 1 2 1\" --normalize photo.png -o photo.png\n"
                "conv apply -f unsharp:1.5,0.8 photos/ -o sharp/\n"
                "conv apply -f gaussian:90m --step 3 heights.vrt -o smooth.tif\n"
                "conv apply -e 'gaussian(x - dark, 1)' --with dark=dark.fits lights/ -o out/\n"
                "conv apply -f psf.tif --flip --normalize --type f32 stack.tif -o "
                "blurred.tif\n" VIDEO_RECIPE,
        },
    [COMMAND_DECONVOLVE] =
        {
            .name = "deconvolve",
            .arguments = "--psf FILTER [options] INPUT... -o OUTPUT",
            .summary = "undo a known blur",
            .description =
                "Undoes a known blur in images and volumes, by the method of Richardson and Lucy. "
                "The output is f32 where its format holds that. Here -v also prints the fit after "
                "each iteration, and --verify checks a sample of every convolution.",
            .operands = OFFER_FILES,
            .groups = {{"Deconvolution", deconvolve_options},
                       {"Missing data", missing_data_options},
                       {"Files", file_options},
                       {"Running", running_options}},
            .examples =
                "conv deconvolve --psf widefield:na=1.4,wavelength=520nm,immersion=oil "
                "in.ome.tif -o out.ome.tif\n"
                "conv deconvolve --psf beads.tif stack.tif -o sharp.tif\n"
                "conv deconvolve --psf gaussian:1.5 --iterations 40 photo.png -o sharp.png\n"
                "conv deconvolve --psf psf.tif --background 100 --memory 1G stacks/ -o sharp/\n",
        },
    [COMMAND_COMPARE] =
        {
            .name = "compare",
            .arguments = "[options] A B",
            .summary = "tell how two images differ",
            .description = "Prints the largest difference between two images' values, their PSNR "
                           "and their SSIM. Samples that are missing in either are left out.",
            .operands = OFFER_FILES,
            .groups = {{"Options", compare_options}},
            .examples = "conv compare original.png restored.png\n"
                        "conv compare truth.tif sharp.tif --range 4095 --json\n",
        },
    [COMMAND_BENCH] =
        {
            .name = "bench",
            .arguments = "[options]",
            .summary = "measure speed",
            .description =
                "Filters random pixels, checks a sample of the result, and sets the speed beside "
                "the device's copy rate and arithmetic peak. Times are medians after a warm-up: "
                "'kernel' with the image already on the device, and 'total' from host memory to "
                "host memory.",
            .groups = {{"Options", bench_options}},
            .examples = "conv bench\n"
                        "conv bench -b cpu -f gaussian:4 --type u8 --channels 3\n"
                        "conv bench -b cpu -f gaussian:2,2,2 --size 256x256x256\n"
                        "conv bench -b cuda -f psf.csv --size 8192x8192 --json\n",
        },
    [COMMAND_DEVICES] =
        {
            .name = "devices",
            .arguments = "",
            .summary = "list back ends and devices",
            .description = "Lists each back end's devices, or why it has none. A * marks the "
                           "device that a back end takes when -d is not given.",
            .examples = "conv devices\n"
                        "conv -f 1 -b opencl -d 0    # run on the device listed as opencl 0\n",
        },
    [COMMAND_FILTERS] =
        {
            .name = "filters",
            .arguments = "[FILTER] [-o IMAGE]",
            .summary = "list filters, or print one",
            .description = "Lists the named filters, or prints one filter's weights in a form that "
                           "-f reads back. FILTER is a number N for filterN.csv, a name, rows in "
                           "quotes, a text file or a gray image.",
            .operands = OFFER_FILTERS,
            .groups = {{"Options", filters_options}},
            .examples = "conv filters\n"
                        "conv filters sobel-x\n"
                        "conv filters psf.csv                  # see how a file is read\n"
                        "conv filters motion:9,30 > blur.txt   # start a filter of your own\n"
                        "conv filters gaussian:0.2um --spacing 65nm -o psf.tif\n",
        },
};

command_id usage_find(const char *name) {
    command_id command = COMMAND_COUNT - 1;
    while (command != COMMAND_COURSE && strcmp(name, usages[command].name) != 0)
        command--;
    return command;
}

const option_row help_option = {.name = "help", .letter = 'h', .help = "print this help"};

option_list usage_options(const command_usage *usage) {
    option_list list = {.count = 0};
    for (int i = 0; i < MOST_GROUPS && usage->groups[i].title; i++)
        for (const option_row *const *row = usage->groups[i].options; *row; row++) {
            assert(list.count + 1 < MOST_OPTIONS);
            list.rows[list.count++] = *row;
        }
    list.rows[list.count++] = &help_option;
    return list;
}

const option_row *usage_find_option(const option_list *options, const char *word) {
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    for (int row = 0; row < options->count; row++) {
        const option_row *option = options->rows[row];
        if (length == 1
                ? *name == option->letter
                : strlen(option->name) == length && strncmp(name, option->name, length) == 0)
            return option;
    }
    return NULL;
}
