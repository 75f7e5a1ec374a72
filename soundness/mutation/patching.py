"""Putting a mutant into the running process. No file changes, so numba's cache stays valid."""

import ast
import gc
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.core.caching import NullCache
from numba.core.dispatcher import Dispatcher

from soundness.mutation.mutants import Mutant, name_of

Line = tuple[str, int]


def _codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from (constant, *_codes(constant))


class _Replace(ast.NodeTransformer):
    def __init__(self, mutant: Mutant) -> None:
        self.old, self.new = mutant.node, ast.parse(mutant.replacement).body[0]
        for node in ast.walk(self.new):
            ast.copy_location(node, self.old)

    def visit(self, node: Any) -> Any:
        if node is not self.old:
            return self.generic_visit(node)
        if not isinstance(self.new, ast.Expr):
            return self.new
        # The dead branch keeps the function's free variables, which a new code object may not change.
        return ast.fix_missing_locations(ast.IfExp(ast.Constant(True), self.new.value, node))


class Program:
    """The loaded modules under the working folder, and who names what in them."""

    def __init__(self) -> None:
        files = {getattr(module, "__dict__", {}).get("__file__") or "": module for module in list(sys.modules.values())}
        self.modules = {file: module for file, module in files.items() if file.startswith(f"{Path.cwd()}/")}
        self.modules = {file: module for file, module in self.modules.items() if "site-packages" not in file}
        self.trees = {file: ast.parse(Path(file).read_text()) for file in self.modules}
        self.functions = [f for f in gc.get_objects() if type(f) is FunctionType and f.__code__.co_filename in files]
        self.mentions: dict[str, list[tuple[str, ast.stmt, int]]] = defaultdict(list)
        for file, tree in self.trees.items():
            for top in tree.body:
                for node in ast.walk(top):
                    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                        self.mentions[name_of(node)].append((file, top, node.lineno))

    def compiled(self, file: str, top: ast.stmt) -> Any:
        value = vars(self.modules[file]).get(getattr(top, "name", ""))
        return value if isinstance(value, Dispatcher) else None

    def dependants(self, mutant: Mutant) -> tuple[list[tuple[str, ast.stmt]], set[Line]]:
        """Constants and kernels of the mutant's folder that are built from it, and the lines that use any of them."""
        home = mutant.path.absolute()
        built = [(str(home), top) for top in self.trees[str(home)].body if top.lineno == mutant.top.lineno]
        names, lines = re.findall(r"(\w+)(?![\w.])", mutant.owner), set()
        for name in names:
            for file, top, line in self.mentions[name]:
                lines.add((file, line))
                early = self.compiled(file, top) or not isinstance(top, ast.FunctionDef | ast.ClassDef)
                if early and Path(file).parent == home.parent and (file, top) not in built:
                    built.append((file, top))
                    stored = (node for node in ast.walk(top) if isinstance(getattr(node, "ctx", None), ast.Store))
                    names += [top.name] if isinstance(top, ast.FunctionDef) else filter(None, map(name_of, stored))
        return built, lines

    def warm_up(self, mutants: list[Mutant]) -> None:
        """Compile the kernels here once, so that a fork has only the mutant and its callers to compile."""
        for file, top in (each for mutant in mutants for each in self.dependants(mutant)[0]):
            if (kernel := self.compiled(file, top)) and not isinstance(kernel._cache, NullCache):
                kernel._cache = NullCache()
                kernel.recompile()

    def apply(self, mutant: Mutant, rebuild: bool) -> bool:
        """For good: call it in a fork. `rebuild` is for code that is compiled, or ran on import and may fail there."""
        home, built = str(mutant.path.absolute()), self.dependants(mutant)[0] if rebuild else []
        top = _Replace(mutant).visit(mutant.top)
        codes = {(c.co_qualname, c.co_firstlineno): c for c in _codes(compile(ast.Module([top], []), home, "exec"))}
        for function in self.functions:
            code = function.__code__
            if code.co_filename == home and code.co_qualname == mutant.owner:
                function.__code__ = codes.get((code.co_qualname, code.co_firstlineno), code)
        for k, (file, statement) in enumerate(built):
            if kernel := self.compiled(file, statement):
                kernel._cache, kernel._can_compile = NullCache(), True
                kernel._reset_overloads()
            elif not isinstance(statement, ast.FunctionDef | ast.ClassDef):
                try:
                    self._rebind(self.modules[file], statement if k else top)
                except AssertionError, ArithmeticError, LookupError, ValueError:
                    return False
        return True

    def _rebind(self, module: ModuleType, statement: ast.stmt) -> None:
        before = dict(vars(module))
        exec(compile(ast.Module([statement], []), str(module.__file__), "exec"), vars(module))
        for name, old in before.items():
            for other in self.modules.values() if vars(module)[name] is not old else ():
                if vars(other).get(name) is old:
                    setattr(other, name, vars(module)[name])
