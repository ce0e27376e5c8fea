"""The experimental operators that ONNX dropped, against onnxruntime, which still runs them."""

import pytest

from support.more_nodes import LEGACY
from support.single_node import name_of


@pytest.mark.parametrize("case", LEGACY, ids=name_of)
def test_legacy_operators_match_onnxruntime(sennet, tmp_path, case):
    case.check(sennet, tmp_path, atol=1e-5)
