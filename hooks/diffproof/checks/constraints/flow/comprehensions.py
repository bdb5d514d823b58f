"""Comprehensions and generator expressions."""

import ast
import types

from diffproof.checks.constraints.flow import iteration, mappings, sequences, targets
from diffproof.checks.constraints.flow.conditions import condition
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.values import Environment, Items, Lazy, Run, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.solver.guards import NEVER

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def evaluate(walk: Walk, node: Comprehension) -> Value:
    outer = walk.environment
    first = walk.evaluate(node.generators[0].iter)
    walk.node = node
    scope = walk.program.scope_of(outer.path, node)

    def run() -> Value:
        saved, walk.environment = walk.environment, Environment(outer.path, scope, outer)
        walk.node = node
        result = _comprehend(walk, node, first)
        walk.environment = saved
        return result

    if not isinstance(node, ast.GeneratorExp):
        return run()
    cells = (outer.cells.get(name) for name in sorted(shapes.names_used(node)))
    captured = [first, *(value for cell in cells if cell for _, value in cell.writes)]
    return walk.made(Lazy(types.GeneratorType, run, captured))


def _comprehend(walk: Walk, node: Comprehension, first: Value) -> Value:
    mapping = mappings.empty(walk)
    collection = sequences.of_values(walk, set if isinstance(node, ast.SetComp) else list, [])

    def produce() -> None:
        if isinstance(node, ast.DictComp):
            key = walk.evaluate(node.key)
            mappings.check_hashable(walk, key)
            mappings.put(walk, mapping, key, walk.evaluate(node.value))
        else:
            value = walk.evaluate(node.elt)
            collection.items.append((walk.path, value))
            sequences.changing(walk, collection, adding=True)

    def clause(position: int) -> Items:
        part = node.generators[position]
        source = walk.evaluate(part.iter) if position else first
        walk.node = part.iter
        collection.ordered &= iteration.is_ordered(walk, source)

        def turn(item: Value) -> None:
            targets.assign(walk, part.target, item)
            skipped = NEVER
            for test in part.ifs:
                holds = condition(walk, test)
                walk.frame.decided += not walk.guards.splits(walk.path, holds)
                skipped = walk.guards.either(skipped, walk.restrict(holds))
            if walk.path != NEVER:
                clause(position + 1) if position + 1 < len(node.generators) else produce()
            walk.rejoin(skipped)

        items = iteration.elements(walk, source)
        Turns(walk).over(items, turn)
        return items

    match clause(0), node:
        case [(_, Run(size))], ast.ListComp(_, [ast.comprehension(ifs=[])]):
            collection.size = size
        case _:
            pass
    return mapping if isinstance(node, ast.DictComp) else collection
