#include <math.h>

#include "core/engine/tensor/convert.h"
#include "core/engine/tensor/minifloat.h"
#include "core/engine/tensor/strided.h"
#include "tests/unit/harness.h"

static double round_trip(sn_type type, double value)
{
    uint64_t element = 0;
    sn_tensor tensor = { .type = type, .data = &element };
    sn_tensor_write_doubles(&tensor, 0, 1, &value);
    return sn_double_at(&tensor, 0);
}

static void narrow_floats_have_the_limits_of_their_standards(sn_test *t)
{
    static const struct {
        sn_type type;
        double smallest, largest;
    } limits[] = {
        { SN_FLOAT16, 0x1p-24, 65504 },     { SN_BFLOAT16, 0x1p-133, 0x1.fep127 },
        { SN_FLOAT8_E4M3FN, 0x1p-9, 448 },  { SN_FLOAT8_E4M3FNUZ, 0x1p-10, 240 },
        { SN_FLOAT8_E5M2, 0x1p-16, 57344 }, { SN_FLOAT8_E5M2FNUZ, 0x1p-17, 57344 },
        { SN_FLOAT4_E2M1, 0.5, 6 },
    };
    for (int i = 0; i < SN_COUNT_OF(limits); i++) {
        const sn_type type = limits[i].type;
        const unsigned highest = sn_minifloat_encode(type, INFINITY, true);
        SN_EXPECT_THAT(t, sn_minifloat_decode(type, 1) == limits[i].smallest, "%s",
                       sn_type_name(type));
        SN_EXPECT_THAT(t, sn_minifloat_decode(type, highest) == limits[i].largest, "%s",
                       sn_type_name(type));
    }
}

static void every_gap_between_narrow_floats_rounds_to_nearest_then_even(sn_test *t)
{
    static const sn_type types[] = { SN_FLOAT16,         SN_BFLOAT16,    SN_FLOAT8_E4M3FN,
                                     SN_FLOAT8_E4M3FNUZ, SN_FLOAT8_E5M2, SN_FLOAT8_E5M2FNUZ,
                                     SN_FLOAT4_E2M1 };
    for (int i = 0; i < SN_COUNT_OF(types); i++) {
        const sn_type type = types[i];
        for (unsigned code = 0; code < sn_minifloat_encode(type, INFINITY, true); code++) {
            const double low = sn_minifloat_decode(type, code),
                         high = sn_minifloat_decode(type, code + 1);
            const double middle = (low + high) / 2;
            const bool is_right = round_trip(type, -high) == -high &&
                                  round_trip(type, nextafter(middle, low)) == low &&
                                  round_trip(type, nextafter(middle, high)) == high &&
                                  round_trip(type, middle) == (code % 2 ? high : low);
            if (!SN_EXPECT_THAT(t, is_right, "%s after %a", sn_type_name(type), low))
                break;
        }
    }
}

static void float16_overflows_to_infinity_and_keeps_nan(sn_test *t)
{
    SN_EXPECT(t, round_trip(SN_FLOAT16, 65519.9) == 65504);
    SN_EXPECT(t, round_trip(SN_FLOAT16, 65520) == INFINITY);
    SN_EXPECT(t, round_trip(SN_FLOAT16, -1e300) == -INFINITY);
    SN_EXPECT(t, isnan(round_trip(SN_FLOAT16, NAN)));
}

static void floats_saturate_in_integer_types(sn_test *t)
{
    SN_EXPECT(t, round_trip(SN_UINT8, 300) == 255 && round_trip(SN_UINT8, -1) == 0);
    SN_EXPECT(t, round_trip(SN_INT8, -2.9) == -2 && round_trip(SN_INT4, -100) == -8);
    SN_EXPECT(t, round_trip(SN_INT32, INFINITY) == INT32_MAX && round_trip(SN_INT32, NAN) == 0);
    SN_EXPECT(t, round_trip(SN_INT64, -1e30) == -0x1p63 &&
                     round_trip(SN_UINT64, 0x1.8p63) == 0x1.8p63);
    SN_EXPECT(t, round_trip(SN_BOOL, -0.25) == 1 && round_trip(SN_BOOL, -0.0) == 0);
}

static void integers_wrap_and_never_pass_through_double(sn_test *t)
{
    const int64_t values[] = { INT64_MAX - 1, 9, -9 };
    uint64_t naturals[3];
    int8_t nibbles[3];
    sn_convert_elements(SN_UINT64, naturals, SN_INT64, values, 3);
    sn_convert_elements(SN_INT4, nibbles, SN_INT64, values, 3);
    SN_EXPECT(t, naturals[0] == (uint64_t)INT64_MAX - 1 && naturals[2] == UINT64_MAX - 8);
    SN_EXPECT(t, nibbles[0] == -2 && nibbles[1] == -7 && nibbles[2] == 7);
}

static void keys_sort_as_the_numbers_do(sn_test *t)
{
    float values[] = { -INFINITY, -2, -0x1p-140F, -0.0F, 0, 1, INFINITY, -NAN };
    uint64_t keys[SN_COUNT_OF(values)];
    const sn_tensor tensor = { SN_FLOAT32, 1, { SN_COUNT_OF(values) }, values, NULL };
    sn_tensor_read_keys(&tensor, 0, SN_COUNT_OF(values), keys);
    for (int i = 1; i < SN_COUNT_OF(values); i++)
        SN_EXPECT_THAT(t,
                       values[i] == values[i - 1] ? keys[i] == keys[i - 1] : keys[i] > keys[i - 1],
                       "at %d", i);
}

enum { RANK = 4, LONGEST = 4, MOST = LONGEST * LONGEST * LONGEST * LONGEST, REACH = 1024 };

static void copies_and_streams_follow_any_strides(sn_test *t)
{
    int32_t source[2 * REACH];
    for (int i = 0; i < 2 * REACH; i++)
        source[i] = i - REACH;
    for (int trial = 0; trial < 2000; trial++) {
        sn_tensor view = { .type = SN_INT32, .rank = RANK, .data = source + REACH };
        int64_t strides[RANK];
        for (int64_t axis = RANK - 1, dense = 1; axis >= 0; dense *= view.dims[axis--]) {
            view.dims[axis] = sn_test_between(t, 1, LONGEST);
            strides[axis] = sn_test_between(t, 0, 1) ? dense : sn_test_between(t, -3, 3);
        }
        int32_t copied[MOST], spare[MOST];
        sn_copy_strided(sizeof(int32_t), RANK, view.dims, copied, NULL, view.data, strides);
        sn_stream stream;
        sn_stream_start(&stream, &view, RANK, view.dims, strides);
        for (int64_t at = 0; at < sn_count(&view);) {
            const int64_t count = sn_test_between(t, 1, sn_count(&view) - at);
            const int32_t *streamed = sn_stream_next(&stream, count, spare);
            for (int64_t i = 0; i < count; i++, at++) {
                int64_t want = 0;
                for (int64_t axis = RANK - 1, rest = at; axis >= 0; rest /= view.dims[axis--])
                    want += rest % view.dims[axis] * strides[axis];
                if (!SN_EXPECT_THAT(t, copied[at] == want && streamed[i] == want, "trial %d",
                                    trial))
                    return;
            }
        }
    }
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(narrow_floats_have_the_limits_of_their_standards),
        SN_TEST_CASE(every_gap_between_narrow_floats_rounds_to_nearest_then_even),
        SN_TEST_CASE(float16_overflows_to_infinity_and_keeps_nan),
        SN_TEST_CASE(floats_saturate_in_integer_types),
        SN_TEST_CASE(integers_wrap_and_never_pass_through_double),
        SN_TEST_CASE(keys_sort_as_the_numbers_do),
        SN_TEST_CASE(copies_and_streams_follow_any_strides),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
