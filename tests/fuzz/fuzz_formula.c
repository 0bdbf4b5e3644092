#include <assert.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "formula/formula.h"
#include "tests/fuzz/fuzz.h"

static void check(const formula *formula, const conv_formula_info *info) {
    assert(formula->result_count == info->results && formula->is_mean == info->is_mean);
    assert(formula->result_count >= 1 && formula->result_count <= CONV_MAX_RESULTS);
    EACH_EXPRESSION (id, formula) {
        const expression *each = &formula->expressions[id];
        assert(each->args[0] < id && each->args[1] < id && each->args[2] < id);
        assert(!each->uses || each->kind < EXPRESSION_WEIGHTS);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const conv_spacing spacing = {{1e-7, 2e-7}, {CONV_UNIT_METRE, CONV_UNIT_METRE}};
    static const conv_binding bindings[] = {
        {.name = "x"}, {"n", .is_number = true, .number = 3}, {"k", .sides = {3, 2}}};
    char *text = calloc(size + 1, 1);
    assert(text);
    memcpy(text, data, size);
    conv_formula_info info;
    conv_error error = {""};
    const conv_status described = conv_formula_describe(text, &info, &error);
    assert(described == CONV_OK || strchr(error.message, '^'));
    formula *formula;
    if (formula_parse(text, bindings, COUNT_OF(bindings), &spacing, MIB, &formula, &error) !=
        CONV_OK)
        assert(strchr(error.message, '^'));
    else if (described == CONV_OK)
        check(formula, &info);
    formula_destroy(formula);
    free(text);
    return 0;
}
