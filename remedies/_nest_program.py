"""Writes the markers in a torch `ExportedProgram` as `scan`, `while_loop` and `cond`."""

import operator
from collections.abc import Sequence
from typing import Any

from . import _bodies
from ._frameworks import torch


def _kind(node: Any) -> str:
    is_marker = node.op == "call_function" and "_symbolic_multi_out" in str(node.target)
    return node.args[1] if is_marker else ""


def nest_program(program: Any) -> Any:
    if not any(map(_kind, program.graph.nodes)):
        return program
    # Once no node changes a tensor in place, a body is all that its results depend on.
    with torch.fx.experimental._config.patch(backed_size_oblivious=True):
        program = program.run_decompositions({})
    root = program.graph_module
    for end in [node for node in root.graph.nodes if _kind(node) not in ("", "Enter")]:
        needs = {node: node.all_input_nodes for node in root.graph.nodes}
        moved = (_branch if _kind(end) == "Choose" else _loop)(root, needs, end)
        for node in reversed([node for node in needs if node in moved]):
            root.graph.erase_node(node)
    root.recompile()
    return program


def _captured(nodes: Sequence[Any], results: Sequence[Any], own: Sequence[Any]) -> list[Any]:
    """What a body takes from outside it."""
    taken = [*(each for node in nodes for each in node.all_input_nodes), *results]
    outside = (each for each in taken if each not in nodes and each not in own)
    return list(dict.fromkeys(each for each in outside if each.op != "get_attr"))


def _body(root: Any, end: Any, inputs: Any, nodes: Sequence[Any], results: Any) -> Any:
    """Adds a graph of these nodes to the program, and returns the node that names it."""
    graph, copies = torch.fx.Graph(), {}
    for node in inputs:
        copies[node] = graph.placeholder(node.name)
        copies[node].meta["val"] = node.meta["val"]

    def copy_of(node: Any) -> Any:
        return copies[node] if node in copies else graph.node_copy(node)  # An inner body's name.

    for node in nodes:
        copies[node] = graph.node_copy(node, copy_of)

    def fresh(node: Any) -> Any:  # torch lets no body return one of its inputs.
        clone = graph.call_function(torch.ops.aten.clone.default, (copies[node],))
        clone.meta |= {"val": node.meta["val"], "nn_module_stack": {}, "torch_fn": ("", "")}
        return clone

    graph.output(tuple(map(fresh, results)) if isinstance(results, list) else fresh(results))
    name = f"body_{len(list(root.children()))}"
    root.add_module(name, torch.fx.GraphModule(root, graph))
    with root.graph.inserting_before(end):
        return root.graph.get_attr(name)


def _detached(root: Any, end: Any, nodes: Sequence[Any]) -> list[Any]:
    """For an input that needs a gradient, torch would compile the body at every call."""
    found = list(nodes)
    for place, node in enumerate(nodes):
        if torch.is_tensor(node.meta["val"]):
            with root.graph.inserting_before(end):
                found[place] = root.graph.call_function(torch.ops.aten.detach.default, (node,))
            found[place].meta = {**end.meta, "val": node.meta["val"]}
    return found


def _become(end: Any, target: Any, *args: Any) -> None:
    end.target, end.args, end.kwargs = target, args, {}
    end.meta["val"] = tuple(end.meta["val"])


def _loop(root: Any, needs: dict[Any, Any], end: Any) -> set[Any]:
    first = end.args[0][0]
    while not _kind(first):
        first = first.args[0]
    start, *initial = first.args[0]
    ports = sorted(
        (n for n in first.users if n.target is operator.getitem), key=lambda n: n.args[1]
    )
    (step, *inner), results = ports, list(end.args[0][len(ports) :])
    moved = _bodies.after(needs, [first], without=end)
    used = _bodies.needed(needs, results)
    nodes = [node for node in needs if node in moved & used and node not in (first, *ports)]
    outer = _captured(nodes, results, ports)
    operands = tuple(_detached(root, end, outer))
    if _kind(end) == "While":
        goes_on = _body(root, end, [*inner, *outer], [], inner[0])
        body = _body(root, end, [*inner, *outer], nodes, results)
        _become(end, torch.ops.higher_order.while_loop, goes_on, body, tuple(initial), operands)
    else:
        body = _body(root, end, [*inner, step, *outer], nodes, results)
        _become(end, torch.ops.higher_order.scan, body, list(initial), [start], operands)
    return moved


def _branch(root: Any, needs: dict[Any, Any], end: Any) -> set[Any]:
    condition, *given = end.args[0]
    sides = [given[: len(given) // 2], given[len(given) // 2 :]]
    fixed = [node for node in needs if node.op in ("placeholder", "output")]
    owned = [
        _bodies.only_for(needs, own, [condition, *other, *fixed], end)
        for own, other in zip(sides, reversed(sides), strict=True)
    ]
    nodes = [[n for n in needs if n in each and n.op != "get_attr"] for each in owned]
    outer = _captured([*nodes[0], *nodes[1]], given, [])
    bodies = [_body(root, end, outer, *each) for each in zip(nodes, sides, strict=True)]
    _become(
        end, torch.ops.higher_order.cond, condition, *bodies, tuple(_detached(root, end, outer))
    )
    return _bodies.after(needs, owned[0] | owned[1], without=end)  # With the checks on them.
