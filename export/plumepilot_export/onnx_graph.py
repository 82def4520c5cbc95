"""A rule table or a network as an ONNX graph. Its own inference is run on tensors that record their operations."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from plumepilot_core.explorers import net
from plumepilot_core.explorers.model import EXPLORER_KINDS, INPUTS, ExplorerModel
from plumepilot_core.pomdp.model import POLICY_KINDS, PolicyModel, network
from plumepilot_core.rules.table import RuleTable, runnable
from plumepilot_core.rules.variables import Variable

OPSET, IR_VERSION = 13, 7  # old enough for any onnxruntime that a Pi may have


class Graph:
    """Takes the place of numpy."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operation: str, *inputs: Any, name: str = "", **attributes: Any) -> Tensor:
        names = [each.name if isinstance(each, Tensor) else self._constant(np.asarray(each, float)) for each in inputs]
        self.nodes.append(helper.make_node(operation, names, [name or f"t{len(self.nodes)}"], **attributes))
        return Tensor(self, self.nodes[-1].output[0])

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def integers(self, value: int | list[int]) -> Tensor:
        return Tensor(self, self._constant(np.array(value, np.int64)))

    def exp(self, x: Any) -> Tensor:
        return self.node("Exp", x)

    def sqrt(self, x: Any) -> Tensor:
        return self.node("Sqrt", x)

    def tanh(self, x: Any) -> Tensor:
        return 1 - 2 / (self.exp(self.minimum(2 * x, 100)) + 1)  # older runtimes have no Tanh for doubles

    def maximum(self, a: Any, b: Any) -> Tensor:
        return self.node("Max", a, b)

    def minimum(self, a: Any, b: Any) -> Tensor:
        return self.node("Min", a, b)

    def max(self, x: Any, axis: int) -> Tensor:
        return self.node("ReduceMax", x, axes=[axis], keepdims=0)

    def mean(self, x: Any, axis: int) -> Tensor:
        return self.node("ReduceMean", x, axes=[axis], keepdims=0)

    def sum(self, x: Any, axis: int) -> Tensor:
        return self.node("ReduceSum", x, self.integers([axis]), keepdims=0)

    def stack(self, parts: Sequence[Any]) -> Any:
        if not isinstance(parts[0], Tensor):
            return np.stack(parts)
        stacked = self.node("Concat", *(part[None] for part in parts), axis=0)
        stacked.length = len(parts)
        return stacked


def _operator(operation: str, flipped: bool = False) -> Callable[[Tensor, Any], Tensor]:
    return lambda self, other: self.graph.node(operation, *((other, self) if flipped else (self, other)))


class Tensor:
    __array_ufunc__ = None  # so that a numpy array leaves the operation to us
    __add__, __sub__, __mul__, __truediv__ = (_operator(name) for name in ("Add", "Sub", "Mul", "Div"))
    __radd__, __rsub__, __rmul__, __rtruediv__ = (_operator(name, True) for name in ("Add", "Sub", "Mul", "Div"))
    __rmatmul__ = _operator("MatMul", True)

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name, self.length = graph, name, 0

    def __len__(self) -> int:
        return self.length

    def __pow__(self, power: int) -> Tensor:
        return self * self ** (power - 1) if power > 1 else self

    def __getitem__(self, index: int | tuple[slice, None] | None) -> Tensor:
        if isinstance(index, int):
            return self.graph.node("Gather", self, self.graph.integers(index))
        return self.graph.node("Unsqueeze", self, self.graph.integers([0 if index is None else 1]))


def to_onnx(table: RuleTable) -> bytes:
    params = runnable({name: np.asarray(value, float)[..., None] for name, value in table.params.items()}, batch_axes=1)
    layout, names = table.layout, (table.name, "a table of fuzzy rules")
    return _traced(lambda graph, inputs: layout.table(graph, params, inputs)[0], layout.inputs, layout.outputs, *names)


def policy_to_onnx(model: PolicyModel) -> bytes:
    def infer(graph: Graph, inputs: list[Tensor]) -> list[Tensor]:
        outputs = network(graph, model.params, graph.stack(inputs))
        return [outputs[n] for n in range(len(model.problem.actions))]

    return _traced(infer, *model.variables, model.kind, POLICY_KINDS[model.kind])


def net_to_onnx(model: ExplorerModel) -> bytes:
    params = {name: np.asarray(value, float)[..., None] for name, value in model.params.items()}

    def infer(graph: Graph, inputs: list[Tensor]) -> list[Tensor]:
        outputs = net.infer(graph, model.design, params, inputs)
        return [outputs[0], outputs[1]]

    return _traced(infer, INPUTS, model.outputs, model.kind, EXPLORER_KINDS[model.kind])


def _traced(
    infer: Callable[[Graph, list[Tensor]], Any],
    takes: Sequence[Variable],
    gives: Sequence[Variable],
    name: str,
    about: str,
) -> bytes:
    """Each input and output is a float32 vector, one number for each reading. Inside, it computes in double."""
    graph = Graph()
    inputs = [graph.node("Cast", Tensor(graph, each.name), to=TensorProto.DOUBLE) for each in takes]
    for each, value in zip(gives, infer(graph, inputs), strict=True):
        # An output that no input affects must still have a number for each reading.
        graph.node("Cast", value + 0 * inputs[0], name=each.name, to=TensorProto.FLOAT)
    ins, outs = (
        [helper.make_tensor_value_info(each.name, TensorProto.FLOAT, ["n"], each.meaning) for each in part]
        for part in (takes, gives)
    )
    body = helper.make_graph(graph.nodes, name, ins, outs, graph.constants, about)
    whole = helper.make_model(
        body, producer_name="PlumePilot", ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
    )
    parts = {"inputs": takes, "outputs": gives}
    helper.set_model_props(whole, {part: json.dumps([v.listed for v in listed]) for part, listed in parts.items()})
    return whole.SerializeToString()
