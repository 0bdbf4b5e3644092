#include "cli/formula.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number_text.h"
#include "cli/chain.h"

#define INPUT_NAME "x"

static const struct conv_formula_name *find_name(const conv_formula_info *info, const char *text) {
    size_t length = strcspn(text, "=");
    for (int i = 0; i < info->name_count; i++)
        if (strlen(info->names[i].name) == length &&
            strncmp(info->names[i].name, text, length) == 0)
            return &info->names[i];
    return NULL;
}

static conv_status bind_name(const settings *request, const char *text, bound_formula *formula,
                             conv_error *error) {
    const struct conv_formula_name *name = find_name(&formula->info, text);
    const char *value = strchr(text, '=') + 1;
    if (strncmp(text, INPUT_NAME "=", strlen(INPUT_NAME "=")) == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, INPUT_NAME " is the input; choose another name");
    if (!name)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the formula leaves no such name open");
    conv_binding *binding = &formula->bindings[formula->binding_count++];
    *binding = (conv_binding){.name = name->name};
    if (name->role == CONV_ROLE_WEIGHTS) {
        filter_options loading = {.memory = chain_memory(request),
                                  .spacing = &formula->spacing,
                                  .remarks = &formula->remarks};
        return filter_load_with(value, loading, (conv_filter **)&binding->weights, error);
    }
    binding->is_number = number_parse(value, strlen(value), '.', &binding->number);
    if (binding->is_number)
        return CONV_OK;
    if (name->role == CONV_ROLE_NUMBER)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a filter's size depends on it, so it must be a plain number; a length with a "
                    "unit goes into the formula, as in 's = 2um; gaussian(x, s)'");
    if (strcmp(value, "-") != 0 && access(value, F_OK) != 0)
        return FAIL(error, CONV_ERROR_DATA, "that is no number, and there is no such file");
    formula->files[formula->file_count++] = value;
    return CONV_OK;
}

/* Only a plan knows the reach and the filters' notes, and finds the names that have no value. */
static conv_status find_size(const settings *request, bound_formula *formula, conv_error *error) {
    conv_context_options plain = conv_context_defaults();
    plain.backend = "serial";
    plain.memory = request->context.memory;
    conv_plan_options options = conv_plan_defaults();
    conv_context *context;
    conv_plan *plan = NULL;
    int64_t before[FILTER_AXES], after[FILTER_AXES];
    TRY(conv_context_create(&plain, &context, error));
    conv_status status = formula_plan(formula, context, &options, &plan, error);
    filter_remarks *remarks = &formula->remarks;
    if (status == CONV_OK && !*remarks->note)
        snprintf(remarks->note, sizeof remarks->note, "%.255s", error->message);
    if (status == CONV_OK)
        status = conv_plan_reach(plan, before, after, error);
    for (int axis = 0; axis < FILTER_AXES && status == CONV_OK; axis++)
        formula->size[axis] = (int)(before[axis] + after[axis] + 1);
    conv_plan_destroy(plan);
    conv_context_destroy(context);
    return status;
}

/* The library's message has the caret, and this adds the way out. */
static void advise_on_names(const bound_formula *formula, conv_error *error) {
    conv_error cause = *error;
    int length = (int)strcspn(cause.message, "\n");
    for (int i = 0; i < formula->info.name_count; i++) {
        const char *name = formula->info.names[i].name;
        bool is_bound = false;
        for (int k = 0; k < formula->binding_count; k++)
            is_bound |= strcmp(formula->bindings[k].name, name) == 0;
        if (!is_bound && strncmp(cause.message, name, strlen(name)) == 0 &&
            cause.message[strlen(name)] == ' ')
            error_format(error,
                         "%.*s; the input is called " INPUT_NAME ", and --with %s=FILE or "
                         "--with %s=NUMBER gives another%s",
                         length, cause.message, name, name, cause.message + length);
    }
}

conv_status formula_load(const settings *request, const conv_spacing *spacing,
                         bound_formula *formula, conv_error *error) {
    *formula = (bound_formula){.text = request->formula,
                               .bindings = {{.name = INPUT_NAME}},
                               .binding_count = 1,
                               .spacing = *spacing};
    TRY(conv_formula_describe(formula->text, &formula->info, error));
    for (int i = 0; i < request->bindings.count; i++) {
        conv_status status = bind_name(request, request->bindings.texts[i], formula, error);
        if (status != CONV_OK)
            error_prefix(error, "--with %s", request->bindings.texts[i]);
        TRY(status);
    }
    conv_status status = find_size(request, formula, error);
    if (status == CONV_ERROR_ARGUMENT)
        advise_on_names(formula, error);
    return status;
}

void formula_release(bound_formula *formula) {
    while (formula->binding_count > 0)
        conv_filter_destroy((conv_filter *)formula->bindings[--formula->binding_count].weights);
}

conv_status formula_plan(const bound_formula *formula, conv_context *context,
                         const conv_plan_options *options, conv_plan **plan, conv_error *error) {
    return conv_plan_create_formula(context, formula->text, formula->bindings,
                                    formula->binding_count, &formula->spacing, options, plan,
                                    error);
}

bool formula_was_meant(const char *text) {
    conv_formula_info info;
    return strpbrk(text, "( ") && conv_formula_describe(text, &info, NULL) == CONV_OK &&
           find_name(&info, INPUT_NAME);
}

conv_status formula_check_options(const settings *request, conv_error *error) {
    if (request->formula && request->filters.count)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "-e and -f cannot go together; a formula calls its filters itself, as in -e "
                    "'x - gaussian(x, 2)'");
    if (request->bindings.count && !request->formula)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--with is for the names in a formula, as in -e 'x - dark' --with dark=d.tif");
    return CONV_OK;
}
