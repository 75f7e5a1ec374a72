import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with Ctrl-C ignored
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def command(tmp_path):
    """Run `python -m ...` in the test's own folder."""

    def run(*arguments, **environment):
        env = os.environ | {"PYTHONPATH": str(ROOT)} | environment
        done = subprocess.run(
            [sys.executable, "-m", *map(str, arguments)],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )
        return Finished(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def recheck(tmp_path):
    """Write a result's certificate, after `change` has edited its JSON, and return the verifier's status."""
    from gates.verifier import verify_file

    def run(result, change=None, arithmetic=None):
        content = json.loads(json.dumps(result.certificate.to_json()))
        if change is not None:
            change(content)
        path = tmp_path / "edited.cert.json"
        path.write_text(json.dumps(content))
        return verify_file(path, arithmetic).status

    return run
