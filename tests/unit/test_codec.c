/* Writing pictures, reading them back, and splitting streams. tests/images has other tools' files.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sennet_codec.h"
#include "tests/unit/harness.h"

enum { WIDTH = 40, HEIGHT = 24, ROOM = 16384 };

typedef struct {
    uint8_t bytes[ROOM];
    size_t size;
} file_content;

static sn_pixels gradient(uint8_t *levels, sn_pixel_format format)
{
    const int channels = sn_pixel_channels(format);
    for (int i = 0; i < WIDTH * HEIGHT * channels; i++)
        levels[i] =
            (uint8_t)(i / channels % WIDTH * 3 + i / channels / WIDTH * 2 + i % channels * 25);
    return (sn_pixels){ levels, WIDTH, HEIGHT, format, 0 };
}

/* Appends the file that saving under `name` makes. */
static void encode(sn_test *t, const sn_pixels *pixels, const char *name, file_content *content)
{
    char folder[] = "/tmp/sennet-codec-XXXXXX";
    char path[64];
    snprintf(path, sizeof path, "%s/%s", mkdtemp(folder), name);
    sn_error error;
    SN_EXPECT(t, sn_pixels_save(path, pixels, NULL, &error) == SN_OK);
    sn_image_info info;
    SN_EXPECT(t, sn_image_probe(path, &info, &error) == SN_OK && info.width == pixels->width);

    FILE *file = fopen(path, "rb");
    if (file) {
        content->size += fread(content->bytes + content->size, 1, ROOM - content->size, file);
        fclose(file);
    }
    remove(path);
    SN_EXPECT_THAT(t, remove(folder) == 0, "a draft was left in %s", folder);
}

static file_content encoded_gradient(sn_test *t, const char *name)
{
    uint8_t levels[WIDTH * HEIGHT * 3];
    const sn_pixels pixels = gradient(levels, SN_PIXELS_RGB);
    file_content content = { 0 };
    encode(t, &pixels, name, &content);
    return content;
}

static sn_image *new_image(void)
{
    sn_image *image = NULL;
    sn_error error;
    sn_image_create(NULL, &image, &error);
    return image;
}

static int largest_difference(const sn_image *image, const sn_pixels *want)
{
    const sn_pixels got = sn_image_pixels(image);
    uint8_t levels[WIDTH * HEIGHT * 4];
    sn_error error;
    if (sn_pixels_copy(want, &(sn_pixels){ levels, got.width, got.height, got.format, 0 },
                       &error) != SN_OK)
        return 255;
    int largest = 0;
    for (int i = 0; i < WIDTH * HEIGHT * sn_pixel_channels(got.format); i++)
        largest = (int)sn_max(largest, abs(((const uint8_t *)got.data)[i] - levels[i]));
    return largest;
}

static void saved_pictures_read_back(sn_test *t)
{
    sn_image *image = new_image();
    for (int round = 0; round < 6; round++) {
        const bool is_jpeg = round >= 3;
        uint8_t levels[WIDTH * HEIGHT * 4];
        const sn_pixels upside_down = gradient(levels, round % 3);
        const sn_pixels pixels = sn_pixels_flip(&upside_down);
        file_content content = { 0 };
        encode(t, &pixels, is_jpeg ? "a.JPG" : "a.png", &content);

        const sn_decode_options options = { .keep_alpha = !is_jpeg };
        sn_image_info info;
        sn_error error;
        SN_EXPECT(t, sn_image_decode(image, content.bytes, content.size, &options, &info, &error) ==
                             SN_OK &&
                         strcmp(info.format, is_jpeg ? "jpeg" : "png") == 0);
        SN_EXPECT_THAT(t, largest_difference(image, &pixels) <= (is_jpeg ? 4 : 0), "round %d",
                       round);
    }
    sn_image_destroy(image);
}

static void a_failed_save_names_the_file(sn_test *t)
{
    uint8_t levels[WIDTH * HEIGHT];
    const sn_pixels pixels = gradient(levels, SN_PIXELS_GRAY);
    sn_error error;
    SN_EXPECT(t, sn_pixels_save("no-such-folder/a.png", &pixels, NULL, &error) == SN_IO);
    SN_EXPECT(t, strstr(error.message, "cannot write no-such-folder/a.png") != NULL);
}

static void a_cut_file_is_refused_or_lacks_no_pixel(sn_test *t)
{
    sn_image *whole = new_image();
    sn_image *image = new_image();
    for (int round = 0; round < 2; round++) {
        const file_content content = encoded_gradient(t, round ? "a.jpg" : "a.png");
        sn_error error;
        sn_image_decode(whole, content.bytes, content.size, NULL, NULL, &error);
        const sn_pixels want = sn_image_pixels(whole);
        for (size_t size = 8; size < content.size; size++) {
            if (sn_image_decode(image, content.bytes, size, NULL, NULL, &error) == SN_OK)
                SN_EXPECT_THAT(t, largest_difference(image, &want) == 0, "%zu bytes", size);
            else
                SN_EXPECT_THAT(t, strstr(error.message, "ends early"), "%s", error.message);
        }
    }
    sn_image_destroy(image);
    sn_image_destroy(whole);
}

static void a_jpeg_is_reduced_no_further_than_asked(sn_test *t)
{
    const file_content content = encoded_gradient(t, "a.jpg");
    sn_image *image = new_image();
    static const int least_and_want[][2] = { { 1, 3 }, { 6, 6 }, { 7, 12 }, { 13, 24 } };
    for (int i = 0; i < SN_COUNT_OF(least_and_want); i++) {
        const sn_decode_options options = { .reduce_to_height = least_and_want[i][0] };
        sn_image_info info = { 0 };
        sn_error error;
        sn_image_decode(image, content.bytes, content.size, &options, &info, &error);
        SN_EXPECT(t,
                  sn_image_pixels(image).height == least_and_want[i][1] && info.height == HEIGHT);
    }
    sn_image_destroy(image);
}

static void append(file_content *content, const void *bytes, size_t size)
{
    memcpy(content->bytes + content->size, bytes, size);
    content->size += size;
}

static void frames_end_where_their_files_do(sn_test *t)
{
    static const char ppm[] = "P6 #comment\n2 1\n255\n\nP6\xFF\xD8\xFF";
    static const char start_and_thumbnail[] = "\xFF\xD8\xFF\xE2\x00\x06\xFF\xD8\xFF\xD9";
    const file_content jpeg = encoded_gradient(t, "a.jpg");
    const file_content png = encoded_gradient(t, "a.png");
    file_content stream = { 0 };
    size_t ends[3];
    append(&stream, ppm, sizeof ppm - 1);
    ends[0] = stream.size;
    append(&stream, start_and_thumbnail, sizeof start_and_thumbnail - 1);
    append(&stream, jpeg.bytes + 2, jpeg.size - 2);
    ends[1] = stream.size;
    append(&stream, png.bytes, png.size);
    ends[2] = stream.size;
    append(&stream, png.bytes, png.size - 1);

    FILE *file = fmemopen(stream.bytes, stream.size, "rb");
    sn_image *image = new_image();
    sn_frame_reader *reader = NULL;
    sn_error error;
    sn_frame_reader_create(file, NULL, &reader, &error);
    const void *bytes = NULL;
    size_t size = 0;
    for (int i = 0; i < SN_COUNT_OF(ends); i++) {
        SN_EXPECT(t, sn_frame_reader_next(reader, &bytes, &size, &error) == SN_OK);
        SN_EXPECT_THAT(t, (size_t)ftell(file) == ends[i], "frame %d", i);
        SN_EXPECT(t, sn_image_decode(image, bytes, size, NULL, NULL, &error) == SN_OK);
    }
    SN_EXPECT(t, sn_frame_reader_next(reader, &bytes, &size, &error) == SN_BAD_FILE);
    SN_EXPECT(t, strstr(error.message, "ends early") != NULL);
    SN_EXPECT(t, sn_frame_reader_next(reader, &bytes, &size, &error) == SN_OK && size == 0);
    sn_frame_reader_destroy(reader);
    sn_image_destroy(image);
    fclose(file);
}

static void pictures_are_known_by_their_extension_in_any_case(sn_test *t)
{
    SN_EXPECT(t, sn_path_is_image("trap/IMG_1.JPG") && sn_path_is_image("a.b.heic"));
    SN_EXPECT(t, !sn_path_is_image("a.png/notes") && !sn_path_is_image("jpg"));
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(saved_pictures_read_back),
        SN_TEST_CASE(a_failed_save_names_the_file),
        SN_TEST_CASE(a_cut_file_is_refused_or_lacks_no_pixel),
        SN_TEST_CASE(a_jpeg_is_reduced_no_further_than_asked),
        SN_TEST_CASE(frames_end_where_their_files_do),
        SN_TEST_CASE(pictures_are_known_by_their_extension_in_any_case),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
