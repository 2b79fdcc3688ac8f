"""Small synthetic recordings with known sources."""

import itertools

import numpy as np
import soundfile

from edgebss.dsp.geometry import crossing_time_s
from edgebss.metrics.sdr import si_sdr

RATE = 16_000


def voice(seconds, hz, seed, rate=RATE):
    """Syllables with a gliding pitch, a formant of their own and often a hiss, at an RMS of 1."""
    rng = np.random.default_rng(seed)
    sound, at = np.zeros(int(seconds * rate) + rate), 0
    while at < seconds * rate:
        length = int(rng.uniform(0.12, 0.3) * rate)
        cycles = np.cumsum(hz * 2 ** np.linspace(*rng.uniform(-0.3, 0.3, 2), length)) / rate
        source = np.diff(np.floor(cycles), prepend=0) + 0.01 * rng.standard_normal(length)
        bins_hz = np.fft.rfftfreq(length, 1 / rate)
        shape = (bins_hz > 60) * (300 / (300 + bins_hz) + np.exp(-(((bins_hz - rng.uniform(300, 1200)) / 200) ** 2)))
        sound[at : at + length] = np.fft.irfft(np.fft.rfft(source) * shape, length) * np.hanning(length) ** 0.7
        if rng.random() < 0.5:
            sound[at : at + length // 3] += 0.015 * rng.standard_normal(length // 3) * np.hanning(length // 3)
        at += length + int(rng.uniform(0, 0.2) * rate)
    return sound[: int(seconds * rate)] / sound[: int(seconds * rate)].std()


def instrument(seconds, hz, seed):
    """Plucked notes of a steady pitch."""
    rng = np.random.default_rng(seed)
    sound, time_s = np.zeros(int(seconds * RATE) + RATE), np.arange(RATE) / RATE
    for at in np.cumsum(rng.integers(RATE // 4, RATE // 2, int(4 * seconds))):
        if at < seconds * RATE:
            partials = np.arange(1, 13)[:, None]
            note = np.sin(2 * np.pi * hz * 2 ** (rng.integers(8) / 12) * partials * time_s) / partials
            sound[at : at + RATE] += note.sum(axis=0) * np.exp(-4 * time_s)
            sound[at : at + 200] += rng.standard_normal(200)
    return sound[: int(seconds * RATE)] / sound.std()


def place(sources, angles_deg, spacing_cm=5.8, rate=RATE):
    """The mixture (samples, 2) and the sources at microphone 0, in a room with a short, faint tail."""
    rng = np.random.default_rng(0)
    length = len(sources[0])
    size = 1 << (length + rate // 4).bit_length()
    hz, images = np.fft.rfftfreq(size, 1 / rate), []
    for source, angle in zip(sources, angles_deg, strict=True):
        tail = rng.standard_normal((2, rate // 10)) * np.geomspace(1, 0.003, rate // 10)
        lead_s = crossing_time_s(spacing_cm) * np.sin(np.radians(angle))
        direct = np.exp(2j * np.pi * np.outer([0, lead_s], hz))
        response = direct + 0.15 * np.fft.rfft(tail / np.linalg.norm(tail[0]), size)
        images.append(0.02 * np.fft.irfft(np.fft.rfft(source, size) * response)[:, :length])
    mixture = np.sum(images, axis=0) + 1e-5 * rng.standard_normal((2, length))
    return mixture.T.astype(np.float32), np.array(images)[:, 0]


def meeting(angles_deg, seconds=4, spacing_cm=5.8, rate=RATE):
    voices = [voice(seconds, hz, seed, rate) for seed, hz in enumerate((110, 220, 130, 190)[: len(angles_deg)])]
    return place(voices, angles_deg, spacing_cm, rate)


def gain_db(references, estimates, mixture, *, any_order=False):
    """The least that any source gains in SI-SDR."""
    orders = itertools.permutations(estimates) if any_order else [estimates]
    return max(
        min(si_sdr(r, e) - si_sdr(r, mixture[:, 0]) for r, e in zip(references, order, strict=True)) for order in orders
    )


def save(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype="FLOAT" if path.suffix == ".wav" else None)
    return path
