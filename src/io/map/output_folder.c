#include "io/map/output_folder.h"

#include "io/map/description.h"
#include "io/map/map.h"
#include "io/map/sidecars.h"
#include "io/metadata/georeference.h"

static conv_status add_sidecar(const encoder *out, const virtual_file *file, bool prefers_wld,
                               conv_error *error) {
    blob contents = {0};
    TRY(blob_set(&contents, NULL, (size_t)file->size, error));
    sink_seek(file->sink, 0);
    conv_status status = sink_read(file->sink, contents.data, file->size, error);
    bool follows_name = starts_with(file->name, OUTPUT_NAME);
    const char *ending = file->name + strlen(follows_name ? OUTPUT_NAME : OUTPUT_STEM);
    if (status == CONV_OK && strcmp(ending, ".wld") == 0)
        status = sidecars_add_world_file(out->sink, out->path, prefers_wld, &contents, error);
    else if (status == CONV_OK)
        status = sidecars_add(out->sink, out->path, ending, follows_name ? AFTER_NAME : AFTER_STEM,
                              &contents, error);
    blob_release(&contents);
    return status;
}

conv_status output_folder_publish(encoder *out, const virtual_folder *folder,
                                  const image_metadata *metadata, world_file_kind world_file,
                                  conv_error *error) {
    const georeference *place = metadata_georeference(metadata);
    const blob *projection = metadata_bytes(metadata, BLOCK_PROJECTION_FILE);
    if (!out->path) { /* GDAL makes one for a coordinate system that GeoTIFF cannot express */
        for (int i = 1; i < MOST_VIRTUAL_FILES; i++)
            if (place && strcmp(folder->files[i].name, OUTPUT_NAME ".aux.xml") == 0)
                out->dropped |= KIND(BLOCK_GEOREFERENCE);
        return CONV_OK;
    }
    if (world_file && place && place->has_transform)
        TRY(gdal_check(gdal.GDALWriteWorldFile(GDAL_FOLDER OUTPUT_NAME, "wld", place->transform),
                       error));
    if (projection->size)
        TRY(sidecars_add(out->sink, out->path, ".prj", AFTER_STEM, projection, error));
    for (int i = 1; i < MOST_VIRTUAL_FILES; i++)
        if (starts_with(folder->files[i].name, OUTPUT_STEM))
            TRY(add_sidecar(out, &folder->files[i], world_file == WLD_WORLD_FILE, error));
    return CONV_OK;
}

/* What is set in a dataset that GDAL opened for reading goes into its .aux.xml. */
conv_status map_write_sidecars(encoder *out, const image_format *format,
                               const image_metadata *metadata, conv_error *error) {
    TRY(gdal_load(error));
    virtual_folder folder = {
        {{.name = OUTPUT_NAME, .sink = out->sink, .size = sink_size(out->sink)}}};
    gdal_enter(&folder);
    gdal_dataset *picture = gdal_open(GDAL_FOLDER OUTPUT_NAME, format->gdal_driver, NULL);
    conv_status status = picture ? description_write(metadata, out->shape.type, picture, error)
                                 : gdal_check(false, error);
    if (picture)
        gdal.GDALClose(picture);
    if (status == CONV_OK)
        status = gdal_check(true, error);
    /* Some drivers trust a world file more than that, and PNM's looks only for a .wld. */
    bool needs_wld = map_layout_of(metadata).world_file == WLD_WORLD_FILE ||
                     strcmp(format->gdal_driver, "PNM") == 0;
    if (status == CONV_OK)
        status = output_folder_publish(out, &folder, metadata,
                                       needs_wld ? WLD_WORLD_FILE : OWN_WORLD_FILE, error);
    gdal_files_release(&folder);
    return status;
}
