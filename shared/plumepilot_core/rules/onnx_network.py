"""An ONNX network in place of a rule table. onnxruntime is loaded only for a model that has one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plumepilot_core.errors import InputError, no_build, suggest
from plumepilot_core.rules.variables import RuleLayout

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, NodeArg

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


class _Feed(NamedTuple):
    """How one of the network's input tensors is made from the table's inputs."""

    name: str
    which: slice | list[int]  # of the table's inputs
    number_type: type
    shape: list[int]


@lru_cache(maxsize=8)
def _session(data: bytes) -> "InferenceSession":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # fatal errors only
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


def _feeds_for(takes: Sequence["NodeArg"], inputs: list[str], place: str) -> list[_Feed]:
    """Matches the tensors that a network takes to the names of the table's inputs."""
    in_a_row = len(takes) == 1 and takes[0].name not in inputs and takes[0].shape[-1:] == [len(inputs)]
    feeds = []
    for tensor in takes:
        if not in_a_row and tensor.name not in inputs:
            cure = f"{suggest(tensor.name, inputs)}, or take all {len(inputs)} in one row"
            raise InputError(f"{place}: the input {tensor.name!r} is none of the tracker's; {cure}")
        if tensor.type not in TYPES:
            raise InputError(f"{place}: the input {tensor.name!r} is {tensor.type}, and must be float or double")
        which: slice | list[int] = slice(None) if in_a_row else [inputs.index(tensor.name)]
        axes = len(tensor.shape)
        shape = [1] * (axes - 1) + [-1] if axes else []  # the numbers lie along the last axis
        feeds.append(_Feed(tensor.name, which, TYPES[tensor.type], shape))
    return feeds


def _outputs_to_read(gives: list[str], outputs: list[str], place: str) -> list[str]:
    """The names of the tensors that hold the table's outputs. A lone tensor holds them all."""
    if len(gives) <= 1:
        return gives
    missing = [name for name in outputs if name not in gives]
    if missing:
        raise InputError(f"{place}: has no output {missing[0]!r}")
    return outputs


class Network:
    """Its inputs and outputs are the table's: each a tensor of its own, by name, or all in one row, in order."""

    def __init__(self, data: bytes, layout: RuleLayout, place: str = "the network") -> None:
        try:
            self._session = _session(data)
        except ImportError as error:
            cause = no_build("onnxruntime") or "onnxruntime, which is not installed: pip install onnxruntime"
            raise InputError(f"{place} needs {cause}") from error
        except Exception as error:  # onnxruntime's errors share no other class
            raise InputError(f"{place}: not an ONNX model that runs by itself: {error}") from error
        self._place = place
        self._count = len(layout.outputs)
        self._feeds = _feeds_for(self._session.get_inputs(), [each.name for each in layout.inputs], place)
        gives = [each.name for each in self._session.get_outputs()]
        self._outputs = _outputs_to_read(gives, [each.name for each in layout.outputs], place)
        # One trial reading, so that a faulty network is refused before the robot moves.
        self([(each.low + each.high) / 2 for each in layout.inputs])

    def __call__(self, inputs: Sequence[float]) -> np.ndarray:
        values = np.array(inputs)
        feeds: dict[str, np.ndarray] = {
            feed.name: values[feed.which].astype(feed.number_type).reshape(feed.shape) for feed in self._feeds
        }
        try:
            outputs = np.concatenate(self._session.run(self._outputs, feeds), axis=None).astype(float)
        except Exception as error:
            raise InputError(f"{self._place}: fails on one reading: {error}") from error
        if len(outputs) != self._count or not np.isfinite(outputs).all():
            raise InputError(f"{self._place}: must give {self._count} finite numbers, but gave {outputs[:20]}")
        return outputs
