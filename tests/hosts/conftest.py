import os
import sys
from pathlib import Path

import pytest


@pytest.fixture
def machine(shell):
    shell.run("init")
    shell.env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    Path.home().mkdir()
    return shell
