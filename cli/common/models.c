#include "cli/common/models.h"

#include "cli/terminal/print.h"
#include "cli/terminal/progress.h"
#include "core/base/numbers.h"
#include "core/sys/folder.h"
#include "formats/hub/folder.h"
#include "sennet_codec.h"

#define MEGABYTE 1000000

static sn_model_finder finder;

static void show_download(const char *file, int64_t done, int64_t total)
{
    static progress bar;
    if (!file) {
        progress_hide(&bar);
        bar = (progress){ 0 };
        return;
    }
    if (!bar.title) {
        progress_start(&bar, "MB", total < 0 ? -1 : sn_divide_up(total, MEGABYTE));
        bar.unit = " MB";
        bar.title = sn_path_name(file);
        bar.reused = done / MEGABYTE;
    }
    bar.done = done / MEGABYTE;
    progress_show(&bar);
}

void models_start(const cli_options *options)
{
    static const sn_hub_observer terminal = { print_note, print_warning, show_download };
    finder =
        (sn_model_finder){ .client.observer = &terminal, .limits.max_nodes = options->max_nodes };
}

void models_end(void)
{
    sn_model_finder_close(&finder);
}

sn_model_finder *models_finder(void)
{
    return &finder;
}

sn_status models_find_stage(const char *name, const char **path, sn_error *error)
{
    return sn_model_finder_find(&finder, name, path, error);
}

exit_status models_find(const char *name, const char **path)
{
    sn_error error;
    return models_find_stage(name, path, &error) == SN_OK ? EXIT_OK : report_error(&error);
}

static sn_status stop_at_an_image(void *context, const char *path, const sn_folder *folder,
                                  bool *descend, sn_error *error)
{
    (void)context, (void)descend;
    for (int i = 0; i < folder->count; i++)
        if (!folder->entries[i].is_folder && sn_path_is_image(folder->entries[i].name))
            return sn_fail(error, SN_CANCELLED, "%s holds images", path);
    return SN_OK;
}

static bool holds_images(const char *folder)
{
    sn_error ignored;
    return sn_folder_walk(folder, NULL, stop_at_an_image, NULL, &ignored) == SN_CANCELLED;
}

/* A repository may come with sample images, and a model may lie among its user's photos. */
bool models_is_second(const char *first, const char *operand)
{
    if (!sn_path_is_folder(operand))
        return sn_names_hub_model(operand) || !sn_path_is_image(operand);
    if (!sn_folder_holds_models(operand))
        return false;
    if (!holds_images(operand))
        return true;
    if (sn_files_are_same(first, operand) || sn_folder_has_model(operand, first))
        return false;
    if (sn_file_exists(sn_path_format("%s/config.json", operand).text))
        return true;
    print_guess("%s is taken for a folder of images; to compare with a model in it, name its file",
                operand);
    return false;
}
