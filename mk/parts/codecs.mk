# The image formats. Only the command uses them, so the library links none of their codecs.
format_sources = $(wildcard src/io/formats/$(1)*.c)
COMMAND_SOURCES += $(foreach name,bmp pnm npy array late_library,$(call format_sources,$(name)))
# GDAL is found when conv runs, so maps need nothing of the build.
COMMAND_SOURCES += $(wildcard src/io/map/*.c)

# $(call codec,FORMAT,MACRO,PACKAGE[,late]), where a late library is loaded when its format is met.
define codec
ifneq ($(call optional,$(1),$(3)),)
COMMAND_SOURCES += $(call format_sources,$(1))
PREPROCESSOR_FLAGS += -D$(2) $$(patsubst -I%,-isystem %,$$(shell $(PKG_CONFIG) --cflags $(3)))
COMMAND_LIBS += $(if $(4),,$$(shell $(PKG_CONFIG) --libs $(3)))
endif
endef
$(eval $(call codec,png,HAVE_PNG,libpng))
$(eval $(call codec,jpeg,HAVE_JPEG,libjpeg))
$(eval $(call codec,tiff,HAVE_TIFF,libtiff-4))
$(eval $(call codec,webp,HAVE_WEBP,libwebpmux,late))
$(eval $(call codec,fits,HAVE_FITS,cfitsio,late))
ifneq ($(filter -DHAVE_PNG -DHAVE_FITS,$(PREPROCESSOR_FLAGS)),)
COMMAND_LIBS += -lz
endif

# gcc vectorises the loops that swap and unpack samples only at -O3.
$(BUILD)/src/io/%.o: FILE_FLAGS += -O3
