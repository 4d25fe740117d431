import os
import shutil

import pytest

from lore_notion.recall.models import ModelError, download
from lore_notion.settings.load import load_settings


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A folder with the default model. It is fetched once, into Hugging Face's cache."""
    folder = tmp_path_factory.mktemp("model")
    try:
        found = download(load_settings(folder, {"LORE_HOME": str(folder / "home")}, required=False))
    except ModelError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(error.message)
    shutil.copy(found.onnx, folder / "model.onnx")
    shutil.copy(found.tokenizer, folder)
    return folder


@pytest.fixture
def here(here, model):
    here.configure({"recall.model": str(model)})
    return here.acting_as(EMBEDDINGS="on")
