/* Narrow elements, a lane at a time. */

INLINE bits load_bytes(const uint8_t *from, int64_t count)
{
    bits x = { 0 };
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = lane < count ? from[lane] : 0;
    return x;
}

INLINE bits load_halves(const uint16_t *from, int64_t count)
{
    bits x = { 0 };
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = lane < count ? from[lane] : 0;
    return x;
}

INLINE void store_bytes(uint8_t *to, bits x, int64_t count)
{
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count)
            to[lane] = (uint8_t)x[lane];
}

INLINE void store_halves(uint16_t *to, bits x, int64_t count)
{
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count)
            to[lane] = (uint16_t)x[lane];
}
