import contextlib

import pytest
import soundfile
from daemon_rig import Broker, Daemon, Jack, syllables


@pytest.fixture
def closing():
    """Closes what it is given when the test ends, last first."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def start(tmp_path, closing):
    return lambda config, **options: closing(Daemon(tmp_path, config, **options))


@pytest.fixture
def looping(tmp_path):
    """A config that listens to a second of sound, round and round, with the lightest program."""
    soundfile.write(tmp_path / "in.wav", syllables(1), 16000, "PCM_16")
    return {"capture": {"type": "file", "path": "in.wav", "loop": True}, "program": "bypass"}


@pytest.fixture
def jack(closing):
    return closing(Jack()).start()


@pytest.fixture
def broker(tmp_path, closing):
    return closing(Broker(tmp_path)).start()
