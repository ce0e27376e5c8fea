"""Where things are. These are constants so that `parametrize` can use them."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
EXAMPLE = ROOT / "docs" / "example"
PROGRAM = Path(os.environ.get("SENNET", ROOT / "build" / "sennet")).absolute()
BUILD = PROGRAM.parent
# Which of the builds that scripts/build knows is under test.
TARGET = os.environ.get("SENNET_TARGET", "native")
