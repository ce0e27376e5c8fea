/* Up to 8 bytes in a word, for sets that cannot mask a load or a store. They are little-endian. */

INLINE uint64_t load_word(const void *from, int64_t size)
{
    uint64_t word = 0;
    if (size >= 8) {
        memcpy(&word, from, sizeof word);
        return word;
    }
    for (int64_t i = 0; i < size; i++)
        word |= (uint64_t)((const uint8_t *)from)[i] << 8 * i;
    return word;
}

INLINE void store_word(void *to, uint64_t word, int64_t size)
{
    if (size >= 8) {
        memcpy(to, &word, sizeof word);
        return;
    }
    for (int64_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t)(word >> 8 * i);
}
