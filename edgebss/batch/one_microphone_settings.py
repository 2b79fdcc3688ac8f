"""Settings of the one-microphone methods."""

from typing import Annotated, Literal

from edgebss.settings import Meta, Settings


class FilterbankNmfSettings(Settings, frozen=True):
    components: Annotated[int, Meta(ge=2, le=256, description="Sub-signals in each of the 257 sub-bands.")] = 28
    iterations: Annotated[int, Meta(ge=1, le=1000, description="Updates of the factorisation.")] = 60
    clustering: Annotated[
        Literal["network", "euclidean"],
        Meta(description="What gives the sub-signals to the talkers: a small network, or the paper's distances."),
    ] = "network"
    mask: Annotated[
        Literal["soft", "binary"],
        Meta(description="Whether the talkers may share a frame of a sub-signal, or one takes it whole."),
    ] = "soft"


class RpcaFuzzySettings(Settings, frozen=True):
    sparsity: Annotated[
        float,
        Meta(ge=0.5, le=3, description="The weight of the sparse part, in units of the paper's. More removes more."),
    ] = 1.25
    iterations: Annotated[int, Meta(ge=1, le=100, description="Steps of the augmented Lagrange method.")] = 10
