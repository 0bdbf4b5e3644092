#include "io/metadata/fits_header.h"

#include <ctype.h>

#include "base/error.h"

bool fits_header_has_coordinates(const blob *cards) {
    return fits_cards_find(cards, "CRVAL[1-9]* CNPIX[1-9]");
}

bool fits_header_forget_unit(blob *cards) {
    const char *keywords = "BUNIT BMAJ BMIN BPA PHOTFLAM PHOTFNU PHOTMJSR PHOTUJA2 MAGZERO MAGZP";
    bool had_unit = fits_cards_find(cards, keywords);
    fits_cards_filter(cards, keywords, false);
    fits_cards_filter(cards, "BTYPE SATURATE SATLEVEL", false);
    return had_unit;
}

void fits_header_strip(blob *cards) {
    fits_cards_filter(cards, "NAXIS[12] EXTNAME EXTVER BUNIT BMAJ BMIN BPA UTYPE HDUCLAS?", true);
}

conv_status fits_header_record(blob *cards, const char *history, conv_error *error) {
    fits_cards_filter(cards,
                      "DATAMIN DATAMAX DATAMEAN DATAMED* DATAAVG DATARMS DATASTD DATASKEW DATAKURT "
                      "DATAP[0-9][0-9] GOODMIN GOODMAX GOODMEAN NGOODPIX SNRMIN SNRMAX SNRMEAN "
                      "IRAF-MIN IRAF-MAX MEAN MEDIAN STDDEV RMS SKEWNESS HISTWIDE MEANC[0-9]*",
                      false);
    enum { LINE = FITS_CARD_BYTES - FITS_KEYWORD_BYTES };
    for (size_t at = 0; at < strlen(history); at += LINE) {
        char card[FITS_CARD_BYTES + 1] = "HISTORY ";
        for (size_t i = 0; i < LINE && history[at + i]; i++)
            card[FITS_KEYWORD_BYTES + i] =
                (char)(isprint((unsigned char)history[at + i]) ? history[at + i] : '?');
        TRY(fits_cards_add(cards, card, error));
    }
    return CONV_OK;
}
