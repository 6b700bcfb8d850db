import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def answers(request, tmp_path, monkeypatch):
    """Unpack the archive of the file's version, and return what that release answered."""
    (archive,) = request.path.parent.glob(f"{request.path.stem.removeprefix('test_')}.*")
    shutil.unpack_archive(archive, tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("answers.json").read_text())
