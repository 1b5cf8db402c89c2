"""A measure, a game or a script as text, by which a later run can tell that it has changed."""

import dis
import gc
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from textwrap import dedent
from tokenize import TokenError
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType

import numpy as np
import pandas as pd

NOT_OWN = "llmgames.", "builtins", "abc", "typing", "pydantic."
INSTALLED = [Path(sysconfig.get_path(each)) for each in ("stdlib", "purelib", "platlib")]
INSTALLED += [Path(__file__).parents[1]]
HOLDERS = list, tuple, partial, MethodType, property, cached_property, classmethod
UNSHOWN = NoneType, ModuleType, type, property, cached_property, classmethod  # these have no value


def source_of(measure: object) -> str:
    """Its code, with the values that it uses and the functions of its own file that it calls."""
    if not isinstance(measure, FunctionType):
        return plain(measure)
    functions, parts = [measure], []
    for function in functions:
        parts.append(text_of(function))
        for name, value in sorted(used_by(function).items()):
            if isinstance(value, FunctionType) and value.__module__ == measure.__module__:
                functions += [] if value in functions else [value]
            elif not (value is None or callable(value) or isinstance(value, ModuleType)):
                parts.append(f"{name} = {plain(value)}")
        if function.__defaults__:
            parts.append(f"# The defaults of {function.__name__}: {plain(function.__defaults__)}")
    return "\n\n".join(parts)


def code_of(thing: object) -> str:
    """The classes that a user wrote for a game or a script, and the values that it was given."""
    classes = [each for each in type(thing).__mro__ if not each.__module__.startswith(NOT_OWN)]
    parts = []
    for each in classes:
        parts.append(f"# class {each.__name__}")
        for name, member in vars(each).items():
            if name.startswith(("__", "_abc_")):
                continue
            for wrapped in "fget", "func", "__wrapped__":  # a property, a cache or a static method
                member = getattr(member, wrapped, member)
            is_code = isinstance(member, FunctionType)
            parts.append(source_of(member) if is_code else f"{name} = {plain(member)}")
    for name, value in vars(thing).items() if classes else ():
        if not isinstance(getattr(type(thing), name, None), cached_property):
            parts.append(f"self.{name} = {source_of(value)}")
    return "\n\n".join(parts)


def helpers_of(things: Iterable[object], shown: str) -> str:
    """All the user's code and values that these can reach, in any file, less what is `shown`."""
    reached, seen, parts = list(things), set(), []
    for thing in reached:
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, FunctionType) and is_own(thing):
            parts.append(text_of(thing))
        for name, value in sorted(named_by(thing).items()):
            reached.append(value)
            if not isinstance(value, UNSHOWN) and called(value) != name:
                parts.append(f"{name} = {called(value)}")
        reached += held_by(thing)
    return "\n\n".join(part for part in dict.fromkeys(parts) if part not in shown)


def named_by(thing: object) -> dict[str, object]:
    """What a class of the user's has, or what a function of theirs reads, as in `helpers.rate`."""
    if isinstance(thing, type) and is_own(thing):
        names = [name for name in vars(thing) if not name.startswith(("__", "_abc_"))]
        return {f"{thing.__name__}.{name}": vars(thing)[name] for name in names}
    if not (isinstance(thing, FunctionType) and is_own(thing)):
        return {}
    named = list(used_by(thing).items())
    attributes = set(loaded(thing.__code__, "LOAD_ATTR", "LOAD_METHOD"))
    for path, module in named:
        if isinstance(module, ModuleType) and is_own(module):
            found = (attributes & vars(module).keys()) - set(path.split(".")[1:])
            named += [(f"{path}.{name}", vars(module)[name]) for name in found]
    defaults = f"# The defaults of {thing.__name__}"
    named.append((defaults, thing.__defaults__))
    named.append((f"{defaults}, by keyword", thing.__kwdefaults__))
    return dict(named)


def held_by(thing: object) -> list[object]:
    """What else may be called through it."""
    if isinstance(thing, dict):  # in Python 3.13.0, `gc` finds nothing in an object's own
        return list(thing.values())
    if isinstance(thing, HOLDERS):
        return gc.get_referents(thing)
    if isinstance(thing, type):
        return [*thing.__bases__, *vars(thing).values()] if is_own(thing) else []
    own = [type(thing), getattr(thing, "__dict__", None)] if is_own(type(thing)) else []
    return [*own, getattr(thing, "__wrapped__", None)] if callable(thing) else own


def is_own(thing: FunctionType | ModuleType | type) -> bool:
    """Whether it is in a notebook, or in a file that is not installed."""
    if isinstance(thing, FunctionType):
        names = thing.__globals__  # since a decorator's wrapper takes the module of what it wraps
    else:
        module = sys.modules.get(thing.__module__) if isinstance(thing, type) else thing
        names = getattr(module, "__dict__", {})
    file = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    installed = not file or any(map(Path(file).is_relative_to, INSTALLED))
    return names.get("__name__") == "__main__" or not installed


def called(thing: object) -> str:
    """A function by its name, a partial with its arguments, and any other object with its values."""
    if isinstance(thing, partial):
        return f"partial({called(thing.func)}, {plain(thing.args)}, {plain(thing.keywords)})"
    if isinstance(thing, MethodType):
        return f"{plain(thing.__self__)}.{thing.__name__}"
    name = getattr(thing, "__qualname__", "") or getattr(thing, "__name__", "")
    return name if callable(thing) and name else plain(thing)


def text_of(function: FunctionType) -> str:
    try:
        return dedent(inspect.getsource(function)).strip()
    except (OSError, SyntaxError, TokenError):
        return f"# The source of {function.__name__} could not be read."


def used_by(function: FunctionType) -> dict[str, object]:
    """The global and enclosing names that it reads, with their values."""
    code = function.__code__
    used = {name: function.__globals__.get(name) for name in loaded(code, "LOAD_GLOBAL")}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            used[name] = cell.cell_contents
    return used


def loaded(code: CodeType, *kinds: str) -> Iterator[str]:
    """The names that it, and any code inside it, loads by these kinds of instruction."""
    for step in dis.get_instructions(code):
        if step.opname in kinds:
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from loaded(step.argval, *kinds)


def plain(value: object, within: tuple[int, ...] = ()) -> str:
    """As `repr`, less what differs from one process to the next, and with a hash of what it hides."""
    if id(value) in within:
        return "..."
    inner, kind = partial(plain, within=(*within, id(value))), type(value)
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(inner, value)))}}}"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{inner(key)}: {inner(each)}' for key, each in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inner, value))}]"
    text = re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))
    if isinstance(value, pd.Series | pd.DataFrame):
        hidden = value.to_csv(lineterminator="\n")
    elif isinstance(value, np.ndarray):
        hidden = inner(value.tolist())
    elif kind.__repr__ is object.__repr__ and not kind.__module__.startswith(NOT_OWN):
        hidden = inner(getattr(value, "__dict__", {}))  # never shown, since it may hold a key
    else:
        return text
    return f"{text} (values {sha256(hidden.encode(errors='replace')).hexdigest()[:16]})"
