"""Settings of batch separation."""

from typing import Annotated, Literal

from msgspec import field

from edgebss.batch.one_microphone_settings import FilterbankNmfSettings, RpcaFuzzySettings
from edgebss.settings import PATH, Meta, Settings

MAX_SOURCES = 4

MethodName = Literal["auto", "sjd", "activation-sjd", "gcc-nmf", "filterbank-nmf", "rpca-fuzzy"]
FrameMs = Annotated[
    Literal[32, 64, 128, 256], Meta(description="The length of a frame. Reverberation wants long ones.")
]
Iterations = Annotated[int, Meta(ge=1, le=2000, description="How often the update rules run.")]


class SjdSettings(Settings, frozen=True):
    frame_ms: FrameMs = 256
    iterations: Iterations = 12
    section_frames: Annotated[
        int, Meta(ge=1, le=100, description="Frames in a time section. 1 gives the most sections, and separates best.")
    ] = 1
    emphasis_hz: Annotated[
        Annotated[float, Meta(ge=100, le=8000)] | None,
        Meta(description="Bins above this count less in the activations. With null all count alike, as in the paper."),
    ] = 700.0


class ActivationSjdSettings(SjdSettings, frozen=True):
    frame_ms: FrameMs = 128
    iterations: Iterations = 10
    activations: Annotated[
        Literal["directions", "gcc-nmf", "network"],
        Meta(description="What estimates when each source is active, unless `activation_file` says."),
    ] = "directions"
    activation_file: Annotated[
        str | None,
        PATH,
        Meta(description="A CSV file: seconds, then each source's power at that time."),
    ] = None
    wiener: Annotated[bool, Meta(description="Follow the paper's linear step with a Wiener filter.")] = True


class GccNmfSettings(Settings, frozen=True):
    frame_ms: FrameMs = 64
    dictionary_size: Annotated[int, Meta(ge=2, le=1024, description="The number of atoms.")] = 128
    iterations: Iterations = 50
    sparsity: Annotated[float, Meta(ge=0, le=100, description="The L1 penalty on the atoms' activations.")] = 0.0
    wiener: Annotated[bool, Meta(description="Follow the paper's masks with a two-microphone Wiener filter.")] = True


class SeparationSettings(Settings, frozen=True):
    method: Annotated[MethodName, Meta(description="`auto` is the best for the channels and sources.")] = "auto"
    sources: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_SOURCES)] | None,
        Meta(description="How many sources there are. Without it they are counted."),
    ] = None
    sjd: SjdSettings = field(default_factory=SjdSettings)
    activation_sjd: ActivationSjdSettings = field(default_factory=ActivationSjdSettings)
    gcc_nmf: GccNmfSettings = field(default_factory=GccNmfSettings)
    filterbank_nmf: FilterbankNmfSettings = field(default_factory=FilterbankNmfSettings)
    rpca_fuzzy: RpcaFuzzySettings = field(default_factory=RpcaFuzzySettings)
