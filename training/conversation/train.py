"""Trains the network of the `conversation` program, from a corpus folder to the ONNX file, on one core.

    python -m training.conversation.train CORPUS [--minutes 88] [--work build/conversation] [--start-from WEIGHTS]

CORPUS holds speech/ (one file a speaker) and noise/, at 16 kHz. Run it again to resume; every few minutes it
leaves model.onnx in the work folder.
"""

import argparse
import copy
import ctypes
import pickle
import time
from pathlib import Path

import numpy as np
import torch

from edgebss.audio.files import whole_or_nothing
from edgebss.live.timing import Timing
from training.conversation import losses
from training.conversation.examples import render
from training.conversation.export import export
from training.conversation.model import CORE_MS, Network
from training.conversation.soap import Soap
from training.conversation.streams import Streams
from training.simulation.rooms import RATE, make_room
from training.simulation.scenes import SceneMaker
from training.simulation.sounds import Sounds, load_clips

ROOMS = 700
STREAMS_AT_ONCE, PASSES_PER_STEP = 4, 2
SAVE_EVERY_S = 120


def prepare(corpus: Path, cache: Path) -> tuple[list, list, list]:
    if not cache.exists():
        rng = np.random.default_rng(0)
        material = load_clips(corpus / "speech"), load_clips(corpus / "noise"), [make_room(rng) for _ in range(ROOMS)]
        with whole_or_nothing(cache) as draft:
            draft.write_bytes(pickle.dumps(material))
    return pickle.loads(cache.read_bytes())


def learn_from(network: Network, streams: Streams) -> np.ndarray:
    """Adds one pass's gradient, and returns its terms."""
    batch, state = streams.draw(STREAMS_AT_ONCE)
    controls, state = network(batch.features, state, CORE_MS // streams.timing.hop_ms)
    streams.advance(state)
    scale = batch.mix_power[0, :, None].rsqrt()
    estimate, wanted = (
        hops.transpose(0, 1).flatten(1) * scale for hops in (render(controls, batch, streams.timing), batch.wanted[1:])
    )
    compressed, unlike = losses.spectral_losses(estimate, wanted)
    activation = losses.activation_loss(controls[..., -1], batch.share, batch.loudness)
    terms = torch.stack([losses.error_db(estimate, wanted).mean(), compressed.mean(), unlike.mean(), activation])
    (terms @ torch.tensor([1.0, 0.15, 12.0, 3.0])).backward()
    return terms.detach().numpy()


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and faulting them in again costs a third of each step."""
    trim_threshold, mmap_max = -1, -4
    for option, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0)):
        ctypes.CDLL(None).mallopt(option, value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=float, default=88, help="CPU time for the whole run")
    parser.add_argument("--work", type=Path, default=Path("build/conversation"))
    parser.add_argument("--start-from", type=Path, help="weights.pt of an earlier run")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    keep_freed_memory()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)

    network = Network()
    if args.start_from:
        network.load_state_dict(torch.load(args.start_from))
    average, optimiser = copy.deepcopy(network), Soap(network.parameters(), weight_decay=0.02)
    parts, checkpoint = {"network": network, "average": average, "optimiser": optimiser}, args.work / "checkpoint.pt"
    step, spent_s = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        step, spent_s = saved["step"], saved["spent_s"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    rng = np.random.default_rng([1, step, bool(args.start_from)])
    voices, noises, rooms = prepare(args.corpus, args.work / "material.pickle")
    scenes = SceneMaker(Sounds(voices, noises, rng), rooms, rng)
    fast, slow = (Streams(scenes, Timing(RATE, hop_ms), rng) for hop_ms in (4, 8))
    while spent_s < args.minutes * 60:
        started_s, history = time.process_time() - spent_s, []
        stop_s = min(spent_s + SAVE_EVERY_S, args.minutes * 60)
        while spent_s < stop_s:
            step, progress = step + 1, spent_s / (args.minutes * 60)
            optimiser.param_groups[0]["lr"] = args.learning_rate * min(step / 100, 1, (1.01 - progress) / 0.7)
            optimiser.zero_grad()
            for _ in range(PASSES_PER_STEP):  # The 8 ms hop teaches nearly as much for less, so it comes first.
                history.append(learn_from(network, fast if rng.random() < (0.1 if progress < 0.75 else 0.8) else slow))
            if torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0).isfinite():
                optimiser.step()
            for mean, now in zip(average.parameters(), network.parameters(), strict=True):
                mean.data.lerp_(now.data, max(0.004, 10 / (step + 10)))
            spent_s = time.process_time() - started_s
        state = {name: part.state_dict() for name, part in parts.items()} | {"step": step, "spent_s": spent_s}
        with whole_or_nothing(checkpoint) as draft:
            torch.save(state, draft)
        torch.save({name: value.half() for name, value in average.state_dict().items()}, args.work / "weights.pt")
        export(average, args.work / "model.onnx")
        print(f"{spent_s / 60:6.1f} min, step {step}:", np.mean(history, 0).round(3), flush=True)


if __name__ == "__main__":
    main()
