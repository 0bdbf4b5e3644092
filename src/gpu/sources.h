/* The text of the files in kernels/. */
#ifndef CONV_GPU_SOURCES_H
#define CONV_GPU_SOURCES_H

extern const char dialect_source[], frame_source[], halves_source[], samples_source[],
    runs_source[], tiles_source[];
extern const char pointwise_header_source[], pointwise_runs_source[], srgb_source[],
    pointwise_source[];
extern const char spans_source[], general_source[], peak_source[];
extern const char fused_header_source[], fused_source[];
extern const char means_header_source[], means_source[];
extern const char arrays_header_source[];
extern const char arrays_source[], elementary_source[];
extern const char float_taps_source[], packed_taps_source[];
extern const char taps_source[], table_taps_source[];
extern const char pieces_source[], marks_source[], listed_source[];
extern const char rolled_source[], volume_source[], lines_source[];
extern const char fft_tiles_source[], fft_bounds_source[], fft_spikes_source[],
    fft_windows_source[], fft_source[];
extern const char blocked_source[], narrow_source[], tiled_source[], separable_source[];

#endif
