#include "gpu/sources.h"

#include "os/embed.h"

EMBED_FILE(dialect_source, "kernels/dialect.h");
EMBED_FILE(frame_source, "kernels/frame.h");
EMBED_FILE(samples_source, "kernels/samples.h");
EMBED_FILE(runs_source, "kernels/runs.h");
EMBED_FILE(tiles_source, "kernels/tiles.h");
EMBED_FILE(spans_source, "kernels/spans.h");
EMBED_FILE(general_source, "kernels/general.cl");
EMBED_FILE(fft_source, "kernels/fft.cl");
EMBED_FILE(peak_source, "kernels/peak.cl");
EMBED_FILE(float_taps_source, "kernels/float_taps.h");
EMBED_FILE(packed_taps_source, "kernels/packed_taps.h");
EMBED_FILE(blocked_source, "kernels/blocked.cl");
EMBED_FILE(tiled_source, "kernels/tiled.cl");
EMBED_FILE(separable_source, "kernels/separable.cl");
EMBED_FILE(pointwise_header_source, "kernels/pointwise.h");
EMBED_FILE(pointwise_runs_source, "kernels/pointwise_runs.h");
EMBED_FILE(srgb_source, "kernels/srgb.h");
EMBED_FILE(pointwise_source, "kernels/pointwise.cl");
EMBED_FILE(taps_source, "kernels/taps.h");
EMBED_FILE(table_taps_source, "kernels/table_taps.h");
EMBED_FILE(marks_source, "kernels/marks.h");
EMBED_FILE(rolled_source, "kernels/rolled.cl");
EMBED_FILE(volume_source, "kernels/volume.cl");
EMBED_FILE(multipole_source, "kernels/multipole.cl");
