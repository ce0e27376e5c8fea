"""What differs when the Windows program is under test. docs/windows.md lists the same skips."""

import signal
from fnmatch import fnmatchcase

from support.paths import TARGET

IS_WINDOWS = TARGET == "windows"
# Wine passes on the low byte of STATUS_CONTROL_C_EXIT.
CTRL_C_STATUS = 0x3A

LACKS_LIBRARY = "a library that the zip lacks"
# Each reason, with patterns for the tests that it keeps from running.
SKIPS = {
    LACKS_LIBRARY: [
        "tests/conformance/test_shared_models.py::*blas*",
        "tests/images/test_phone_formats.py::*",
        "*::test_a_shared_image_under_another_name*",
        "tests/run/test_show.py::*",
        "*::test_image_compressions*lerc*",
    ],
    "a name that Windows forbids": [
        "*::test_awkward_names_survive_every_format",
        "*::test_the_page_of_a_classifier",
        "*::test_odd_names_come_back_exactly_and_in_order",
        "*::test_embeddings_are_a_matrix_with_a_list_of_files",
        "*::test_names_come_back_as_a_run_saved_them",
        "*::test_hocr_is_xml_with_a_box_for_each_line",
        "*::test_a_refusal_names_the_option_that_differs*udcff*",
    ],
    "symbolic links, which wine hides": [
        "*::test_links_are_followed_but_no_folder_is_read_twice",
        "*::test_a_link_in_a_folder_is_not_written_through",
        "*::test_*a_link_that_leads_nowhere*",
    ],
    "Unix's named pipes, descriptors, shell or loader": [
        "*::test_a_named_pipe_*",
        "*::test_pipes_with_an_image_in_them_are_read",
        "*::test_a_list_that_comes_on_stdin_is_not_replaced",
        "*::test_the_script_runs_every_gate_and_fails_with_any",
        "*::test_only_other_colours_than_srgb_need_the_library",
        "*::test_an_absent_library_is_named_by_its_package*",
    ],
    "a read of a Unix pipe to be cancelled, which wine cannot do": [
        "*::test_a_signal_stops_a_run_that_waits_for_input*",
        "*::test_a_closed_pipe_ends_quietly_even_while_stdin_is_open",
    ],
}
# These lie among the tests of libraries that the zip lacks, but need only what it has.
KEPT = ["*::test_gif_*", "*::test_what_a_gif_*", "*[[-]gif[]-]*"]


def _matches(test, patterns):
    return any(fnmatchcase(test, pattern) for pattern in patterns)


def reason_to_skip(test):
    if not IS_WINDOWS:
        return None
    for reason, patterns in SKIPS.items():
        if _matches(test, patterns) and not (reason == LACKS_LIBRARY and _matches(test, KEPT)):
            return f"needs {reason}"
    return None


def status_after(how):
    """The status of a program that dies of this signal."""
    return CTRL_C_STATUS if IS_WINDOWS and how == signal.SIGINT else -how
