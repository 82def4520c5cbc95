"""An ONNX network in place of a rule table. onnxruntime is loaded only for a model that has one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from plumepilot_core.errors import InputError, no_build, suggest
from plumepilot_core.rules.variables import RuleLayout

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


@lru_cache(maxsize=8)
def _session(data: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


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
        self._place, self._count = place, len(layout.outputs)
        inputs, outputs = ([each.name for each in part] for part in (layout.inputs, layout.outputs))
        takes, gives = self._session.get_inputs(), [each.name for each in self._session.get_outputs()]
        in_a_row = len(takes) == 1 and takes[0].name not in inputs and takes[0].shape[-1:] == [len(inputs)]
        for each in takes:
            if not in_a_row and each.name not in inputs:
                cure = f"{suggest(each.name, inputs)}, or take all {len(inputs)} in one row"
                raise InputError(f"{place}: the input {each.name!r} is none of the tracker's; {cure}")
            if each.type not in TYPES:
                raise InputError(f"{place}: the input {each.name!r} is {each.type}, and must be float or double")
        if len(gives) > 1 and (missing := [name for name in outputs if name not in gives]):
            raise InputError(f"{place}: has no output {missing[0]!r}")
        self._outputs = outputs if len(gives) > 1 else gives
        self._feeds = [
            (each.name, slice(None) if in_a_row else [inputs.index(each.name)], TYPES[each.type], len(each.shape))
            for each in takes
        ]
        self([(each.low + each.high) / 2 for each in layout.inputs])

    def __call__(self, inputs: Sequence[float]) -> np.ndarray:
        values = np.array(inputs)
        feeds: dict[str, np.ndarray] = {
            name: values[which].astype(kind).reshape([*[1] * (axes - 1), -1][:axes])
            for name, which, kind, axes in self._feeds
        }
        try:
            outputs = np.concatenate(self._session.run(self._outputs, feeds), axis=None).astype(float)
        except Exception as error:
            raise InputError(f"{self._place}: fails on one reading: {error}") from error
        if len(outputs) != self._count or not np.isfinite(outputs).all():
            raise InputError(f"{self._place}: must give {self._count} finite numbers, but gave {outputs[:20]}")
        return outputs
