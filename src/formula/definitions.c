#include "formula/definitions.h"

#include <stdlib.h>

#include "base/error.h"
#include "filter/terms.h"
#include "formula/formula.h"

/* A symmetric matrix is its mean eigenvalue q times I, plus a part B with no trace. B has five
 * coordinates at right angles: u, w and the entries off the diagonal. With r their length, and
 * k = 1/sqrt(3), the eigenvalues are
 *
 *     q + 2 k r cos(angle + n * 120 degrees).
 *
 * Let N be B / r, and C the square of N without its trace. C has the length k, and lies at three
 * times that angle to N. The usual form takes the angle from its cosine t alone, which loses half
 * of the digits where two eigenvalues are close. The sine s, the length of C - t N, keeps them. */
static const char eigenvalues_in_3d[] =
    "k = 1 / sqrt(3); q = (xx + yy + zz) * (1 / 3);"
    "u = (xx - yy) / 2; w = ((zz - xx) + (zz - yy)) * (k / 2);"
    "r = hypot(hypot(u, w, xy), xz, yz); n = where(r, r, 1);"
    "u = u / n; w = w / n; xy = xy / n; xz = xz / n; yz = yz / n;"
    "v = w * k; twice = v * -2; a = xz * xz / 2; b = yz * yz / 2;"
    "cu = twice * u + (a - b); cw = (w * w + (a + b) - (u * u + xy * xy)) * k;"
    "cxy = twice * xy + xz * yz; cxz = (v + u) * xz + xy * yz; cyz = (v - u) * yz + xy * xz;"
    "t = cu * u + (cw * w + (cxy * xy + (cxz * xz + cyz * yz))); m = -t;"
    "s = hypot(hypot(m * u + cu, m * w + cw, m * xy + cxy), m * xz + cxz, m * yz + cyz);"
    "angle = atan2(s, t) * (1 / 3); along = r * cos(angle); across = r * sin(angle);"
    "largest = along * (2 * k) + q; others = along * -k + q;"
    "largest, min(others + across, largest), others - across";

const definition definitions[] = {
    /* What is left under 2^-46 of the mean square is the rounding of float64 sums. */
    {"variance", "x",
     "squares = box(x * x, size); v = squares - box(x, size)^2;"
     "where(v <= squares * 2^-46, 0, v)",
     .parameters = {SIDES("size")}, .cancels = true},
    {"deviation", "x", .text = "sqrt(variance(x, size))"},
    {"eigenvalues", "xx xy yy",
     .text = "m = (xx + yy) / 2; r = hypot((xx - yy) / 2, xy); m + r, m - r"},
    {"eigenvalues", "xx xy xz yy yz zz", .text = eigenvalues_in_3d},
    {"hessian", "x",
     "eigenvalues(gaussian_xx(x, sigma), gaussian_xy(x, sigma), gaussian_yy(x, sigma))",
     .text_in_3d =
         "eigenvalues(gaussian_xx(x, sigma), gaussian_xy(x, sigma), gaussian_xz(x, sigma),"
         "gaussian_yy(x, sigma), gaussian_yz(x, sigma), gaussian_zz(x, sigma))"},
    {"structure", "x",
     "u = gaussian_x(x, a); v = gaussian_y(x, a);"
     "p, q = eigenvalues(gaussian(u * u, b), gaussian(u * v, b), gaussian(v * v, b));"
     "p, max(q, 0)",
     .text_in_3d =
         "u = gaussian_x(x, a); v = gaussian_y(x, a); w = gaussian_z(x, a);"
         "p, q, r = eigenvalues(gaussian(u * u, b), gaussian(u * v, b),"
         "gaussian(u * w, b), gaussian(v * v, b), gaussian(v * w, b), gaussian(w * w, b));"
         "p, max(q, 0), max(r, 0)"},
    {"unsharp", "x",
     "detail = x - gaussian(x, sigma); where(abs(detail) < threshold, x, amount * detail + x)",
     .keeps_level = true},
    {"features", "x",
     "gaussian(x, sigma), hypot(gaussian_x(x, sigma), gaussian_y(x, sigma)), hessian(x, sigma)",
     "gaussian(x, sigma), hypot(gaussian_x(x, sigma), gaussian_y(x, sigma), gaussian_z(x, sigma)),"
     "hessian(x, sigma)",
     .parameters = {SIGMAS("sigma")}},
    {"lncc", "x y",
     "both = box(x * y, size) - box(x, size) * box(y, size);"
     "each = variance(x, size) * variance(y, size); is_flat = each <= 0;"
     "where(is_flat, 0, min(both^2 / (each + is_flat), 1))",
     .parameters = {SIDES("size")}},
    /* Of the images p + a and q + b. Each of the two factors is 1 less a difference, which takes
     * four moments rather than five, and makes equal images give exactly 1. */
    {"similarity", "p q a b range",
     "mp = window(p, sigma); mq = window(q, sigma); mx = mp + a; my = mq + b;"
     "apart = window((p - q)^2, sigma) - (mp - mq)^2;"
     "together = window(p * p + q * q, sigma) - (mp * mp + mq * mq);"
     "(1 - (mx - my)^2 / (mx * mx + (my * my + (0.01 * range)^2)))"
     "* (1 - apart / (together + (0.03 * range)^2))",
     .parameters = {SIGMAS("sigma")}, .is_private = true},
    {"window", "x", "gaussian(x, sigma, truncate=3.5)", .parameters = {SIGMAS("sigma")},
     .is_private = true},
    {"ssim", "x y range", "similarity(x, y, 0, 0, range, sigma)", .parameters = {SIGMAS("sigma")}},
    /* For libconv.ssim(): a and b are levels near the samples, about which float32 is enough. */
    {"ssim_about", "x y a b range", "similarity(centred(x, a), centred(y, b), a, b, range, sigma)",
     .parameters = {SIGMAS("sigma")}},
    {0},
};

const definition *definition_of(const filter_signature *signature, const filter_parameters *given) {
    for (int k = 0; signature->parameters[k].name; k++)
        if (!given->values[k].is_given)
            return NULL;
    for (const definition *each = definitions; each->name; each++)
        if (strcmp(each->name, signature->usage.name) == 0)
            return each;
    return NULL;
}

static conv_status make_like(const formula *formula, conv_filter **filter, conv_error *error) {
    int size[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        size[axis] = (int)(formula->before[axis] + 1 + formula->after[axis]);
    TRY(filter_allocate_terms(size, 1, filter, error));
    (*filter)->result_count = formula->result_count;
    (*filter)->formula = malloc(sizeof(formula_call));
    return filter_discard(filter, (*filter)->formula ? CONV_OK : OUT_OF_MEMORY(error));
}

conv_status formula_call_make(const formula_call *called, conv_filter **filter, conv_error *error) {
    formula_call own = *called;
    own.given.spacing = NULL;
    formula *formula;
    conv_status status = formula_from_chain(&(const conv_filter *){&(conv_filter){.formula = &own}},
                                            1, &formula, error);
    if (status == CONV_OK && (status = make_like(formula, filter, error)) == CONV_OK) {
        *(*filter)->formula = own;
        (*filter)->is_derivative = !own.definition->keeps_level;
    }
    formula_destroy(formula);
    return status;
}
