import pytest
import soundfile

from edgebss.cli.demo import SCENE
from edgebss.cli.main import main


@pytest.fixture(scope="session")
def microphones():
    """The demo scene at 16 kHz: a talker ahead and a rival to the side."""
    return soundfile.read(SCENE, dtype="float32")[0][:, :2]


@pytest.fixture(scope="session")
def talker():
    return soundfile.read(SCENE, dtype="float32")[0][:, 2]


@pytest.fixture
def command(capsys):
    """Runs edgebss, and gives its exit code, output and errors."""
    return lambda *arguments: (main([str(argument) for argument in arguments]), *capsys.readouterr())
