import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings
from requirements import need_data

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_list_of_outputs(tmp_path_factory):
    """Keep the tests' outputs off the developer's own list."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XRAPP_STATE", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real captures."""
    return need_data()


@pytest.fixture
def xrapp_cli(tmp_path):
    """Run the `xrapp` command in a process of its own, in `tmp_path`, and check its exit status."""

    def run(*arguments, status=0, env=None):
        command = [sys.executable, "-m", "xrapp", *map(str, arguments)]
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=600,
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
