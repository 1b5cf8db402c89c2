"""Under nbval, exhibits go to a temporary folder."""

import json
import os
import tempfile

import matplotlib.font_manager  # noqa: F401 (else a first cell would report building the font cache)


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["LLMGAMES_BUILD"] = json.dumps({"out": folder.name})
