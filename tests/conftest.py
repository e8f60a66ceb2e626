import pytest
from click.testing import CliRunner

from kgcap.pipeline.cli import main


@pytest.fixture(scope="session")
def kgcap():
    """Run the command in this process, and check how it exits."""

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run
