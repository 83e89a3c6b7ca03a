"""Shrinks a failing program by steps that keep its result well defined."""

import copy
import re

from .program import words


def shrink(program, fails):
    """The smallest program found for which `fails(text)` still holds."""
    position = 0
    while position < len(steps := list(_steps(program))):
        candidate = copy.deepcopy(program)
        steps[position](candidate)
        _drop_unused(candidate)
        if candidate.text() != program.text() and fails(candidate.text()):
            program = candidate
        else:
            position += 1
    return program


def _walk(block):
    """(block, statement) for every statement, the last first."""
    for statement in reversed(block):
        yield block, statement
        yield from _walk(statement.body)


def _steps(program):
    def keep_call(number):
        return lambda candidate: setattr(candidate, "calls", [candidate.calls[number]])

    def edit(number):
        def apply(candidate):
            block, statement = list(_walk(candidate.body))[number]
            if statement.simpler:
                statement.text = statement.simpler
            elif not re.match(r"[ckvs]\d+ = ", statement.text):
                block[:] = [other for other in block if other is not statement]

        return apply

    yield from map(keep_call, range(len(program.calls)) if len(program.calls) > 1 else [])
    yield from map(edit, range(len(list(_walk(program.body)))))


def _drop_unused(program):
    """Removes the assignments that no store or control flow depends on, then empty blocks."""
    statements = [statement for _, statement in _walk(program.body)]

    def assigned(statement):
        match = re.match(r"([csv]\d+) \+?= ", statement.text)
        return match and match[1]

    needed, count = set(), -1
    while count != len(needed):
        count = len(needed)
        for statement in statements:
            if assigned(statement) in (None, *needed):
                needed.update(words(statement.text))

    def prune(block):
        for statement in block:
            prune(statement.body)
        block[:] = [each for each in block if assigned(each) in (None, *needed)]
        block[:] = [each for each in block if each.body or not each.text.startswith("for")]

    prune(program.body)
