/* The sRGB curve from additions and multiplications alone, so that every device gives the same
 * bits.
 */

/* value^(-1/degree), by Newton's method from a guess within 4%: a float's bits are nearly its
 * logarithm. */
DEVICE real inverse_root(real value, int degree) {
    const float bits_of_one = (127 - 0.045f) * 0x1p23f;
    float logarithm = (float)(int)as_uint((float)value) - bits_of_one;
    real root = as_float((uint)(int)(bits_of_one - logarithm * (1.0f / (float)degree)));
    UNROLL
    for (int round = 0; round < (PRECISE ? 6 : 4); round++) {
        real square = root * root, fourth = square * square;
        real power = degree == 5 ? fourth * root : fourth * fourth * fourth;
        root += root * (1 - value * power) * ((real)1 / (real)degree);
    }
    return root;
}

#define RATIO(top, bottom) ((real)(top) / (real)(bottom))

DEVICE real srgb_decode(real level) {
    real base = (level + RATIO(55, 1000)) * RATIO(1000, 1055);
    real four_fifths = base * inverse_root(base, 5);
    real curved = select_real(level == 1, 1, four_fifths * four_fifths * four_fifths);
    return select_real(level <= RATIO(4045, 100000), level * RATIO(100, 1292), curved);
}

DEVICE real srgb_encode(real light) {
    real root = inverse_root(light, 12), cube = root * root * root;
    real curved = RATIO(1055, 1000) * (light * cube * cube * root) - RATIO(55, 1000);
    /* NaN and infinity take the straight part, which keeps them. */
    bool is_curved = (light > RATIO(31308, 10000000)) & (light < 0x1p127f);
    return select_real(is_curved, curved, light * RATIO(1292, 100));
}
