"""Reading and binding names."""

from diffproof.checks.constraints.flow import memory, statics
from diffproof.checks.constraints.flow.values import Unknown, Value
from diffproof.checks.constraints.flow.walk import Walk


def read(walk: Walk, name: str) -> Value:
    environment = walk.environment
    while environment:
        if name in environment.volatile:
            return Unknown()
        if cell := environment.cells.get(name):
            return memory.read(walk, cell, Unknown)
        environment = environment.parent
    path, scope = walk.environment.path, walk.environment.scope
    return statics.named(walk, walk.program.names.target(path, scope, name), (path, name))


def bind(walk: Walk, name: str, value: Value) -> None:
    environment = walk.environment
    while environment:
        is_holder = environment is walk.environment or name in environment.cells
        is_holder = is_holder or environment.scope.node is walk.frame.node
        if is_holder and name not in environment.scope.outer_names:
            break
        environment = environment.parent
    if environment is None:
        walk.escape(value)
        walk.memory.epoch += 1
        return
    if name in environment.shared:
        walk.escape(value)
    cell = memory.write(walk, environment.cells, name, value, walk.clock)
    if environment is not walk.environment:
        walk.memory.written.append((cell, False))
