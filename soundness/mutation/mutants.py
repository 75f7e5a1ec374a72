"""The mutants of a source file: a term dropped, an end swapped, a hypothesis weakened."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A condition is wanted true (a hypothesis), wanted false (the test of a guard), or only picks a branch.
HYPOTHESIS, GUARD, BRANCH = 1, -1, 0

_PAIRS = [("lo", "hi"), ("lower", "upper"), ("down", "up"), ("min", "max"), ("minimum", "maximum"), ("floor", "ceil")]
_OPPOSITE = dict(_PAIRS) | {b: a for a, b in _PAIRS}
_WEAKER = {"covers": "meets", "smooth": "defined", "all": "any"}
_LOOSER: dict[type, str] = {ast.Lt: "<=", ast.Gt: ">="}
_TIGHTER: dict[type, str] = {ast.LtE: "<", ast.GtE: ">"}
_CALLS = {  # what a call becomes, in terms of its arguments
    "add": ["{0}", "{1}"],
    "fma": ["{2}", "{0} * {1}"],
    "magnitude": ["{0}[1]"],
    **{name: ["{0}"] for name in ("subtract", "widened", "abs", "absolute", "below", "nextafter")},
    **{name: ["{0} + {1}"] for name in ("add_down", "add_up")},
    **{name: ["{0} * {1}"] for name in ("multiply_down", "multiply_up")},
    **{name: ["1 / {0}"] for name in ("reciprocal_down", "reciprocal_up")},
}
_WORDING = re.compile(r"_?describe.*|__str__|__repr__")
_CHECKING = re.compile(r"_?(require|check|all_pass)(?!_size).*")
_LIMIT = re.compile(r"MAX_|_LIMIT\b")
_COUNTING = {"range", "arange", "reshape", "array_split", "empty", "zeros", "ones", "eye", "len", "check_size"}
_NOT_ENDS = re.compile(r".*(shape|operands)")


@dataclass(frozen=True)
class Mutant:
    path: Path
    owner: str  # the function, or the module's constant
    change: str
    variable: str  # what the statement around it assigns to, if anything
    top: ast.stmt  # the module's statement that holds it
    node: Any
    replacement: str

    @property
    def place(self) -> str:
        return f"{self.path.as_posix()}::{self.owner}"

    @property
    def patterns(self) -> set[tuple[str, str]]:
        """The entries that would accept it."""
        return {(self.place, change) for change in (self.change, f"{self.variable} = *", "*")}

    def __str__(self) -> str:
        return f"{self.place}  {self.change}"


def name_of(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _text(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def _is_guard(node: ast.AST) -> bool:
    if not isinstance(node, ast.If) or node.orelse:
        return False
    last = node.body[-1]
    return (
        isinstance(last, ast.Raise) or re.fullmatch(r"return (False|None|\(math.nan.*)", ast.unparse(last)) is not None
    )


def _is_limit(node: Any) -> bool:
    """A statement that only refuses what is too large. Without it a check is slow, but no weaker."""
    if not (
        _is_guard(node) or (isinstance(node, ast.Expr) and name_of(getattr(node.value, "func", node)) == "require")
    ):
        return False
    condition = node.test if isinstance(node, ast.If) else node.value.args[0]
    comparisons = [each for each in ast.walk(condition) if isinstance(each, ast.Compare)]
    return bool(comparisons) and all(len(c.ops) == 1 and _LIMIT.search(ast.unparse(c)) for c in comparisons)


def _statements(node: Any) -> Iterator[tuple[Any, str]]:
    if _is_guard(node):
        yield node.test, "False"
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        if _CHECKING.fullmatch(name_of(node.value.func)):
            yield node.value, "None"
    elif isinstance(node, ast.AugAssign):
        yield node, "pass"
    elif isinstance(node, ast.For):
        counted = isinstance(node.iter, ast.Call) and name_of(node.iter.func) == "range" and len(node.iter.args) < 3
        yield node.iter, f"{ast.unparse(node.iter)[:-1]} - 1)" if counted else f"list({_text(node.iter)})[:-1]"


def _conditions(node: Any, role: int) -> Iterator[str]:
    if isinstance(node, ast.BoolOp | ast.BinOp) and isinstance(node.op, ast.And | ast.Or | ast.BitAnd | ast.BitOr):
        conjunction = isinstance(node.op, ast.And | ast.BitAnd)
        if role != (GUARD if conjunction else HYPOTHESIS):
            parts = [_text(part) for part in getattr(node, "values", None) or (node.left, node.right)]  # type: ignore[union-attr]
            for k in range(len(parts)):
                yield (" and " if conjunction else " or ").join(parts[:k] + parts[k + 1 :])
    elif isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        links = [ast.Compare(a, [op], [b]) for a, op, b in zip(sides, node.ops, sides[1:], strict=False)]
        symbols = (_LOOSER if role != GUARD else {}) | (_TIGHTER if role == GUARD else {})
        for k, link in enumerate(links):
            others = [_text(other) for other in links if other is not link]
            if others and role != GUARD:
                yield " and ".join(others)
            if symbol := symbols.get(type(node.ops[k])):
                yield " and ".join([f"{_text(sides[k])} {symbol} {_text(sides[k + 1])}", *others])


def _numbers(node: Any) -> Iterator[str]:
    if isinstance(node, ast.BinOp):
        left, right = _text(node.left), _text(node.right)
        if isinstance(node.op, ast.Add | ast.Sub) and not isinstance(node.left, ast.List | ast.Tuple | ast.JoinedStr):
            yield from [left] * (right != "(1)") + [right] * (isinstance(node.op, ast.Add) and left != "(1)")
        elif isinstance(node.op, ast.Mult) and re.fullmatch(r"\(-?[248]\)", left):
            yield f"{int(left[1:-1]) // 2} * {right}"
        elif re.fullmatch(r"2\.0 \*\* \(-\d+\)", ast.unparse(node)):
            yield "0.0"
    elif isinstance(node, ast.Call) and node.args:
        for form in _CALLS.get(name_of(node.func), []):
            if max(map(int, re.findall(r"{(\d)}", form))) < len(node.args):
                yield form.format(*map(_text, node.args))
    elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        index = re.fullmatch(r"\(?([01])(,.*?)?\)?", ast.unparse(node.slice))
        if index and not _NOT_ENDS.fullmatch(name_of(node.value)):
            yield f"{_text(node.value)}[{1 - int(index[1])}{index[2] or ''}]"


def _renamings(node: Any, role: int, known: set[str]) -> Iterator[str]:
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        name, is_attribute = name_of(node), isinstance(node, ast.Attribute)
        opposite = "_".join(_OPPOSITE.get(word, word) for word in name.split("_"))
        weaker = {"any": "all"}.get(name, name) if role == GUARD else _WEAKER.get(name, name)
        for other in {opposite, weaker} - {name}:
            if (is_attribute and not name.startswith(("max_", "min_"))) or (
                other in known and name not in ("smooth", "covers")
            ):
                yield ast.unparse(node).removesuffix(name) + other


def _changes(node: Any, role: int, known: set[str]) -> Iterator[tuple[Any, str]]:
    if isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr | ast.arguments) or _is_limit(node):
        return
    yield from _statements(node)
    yield from ((node, new) for new in (*_conditions(node, role), *_numbers(node), *_renamings(node, role, known)))
    called = name_of(node.func) if isinstance(node, ast.Call) else ""
    if called in _COUNTING and isinstance(node.func, ast.Name):
        return
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list", "slice") or (field == "args" and called in _COUNTING):
            continue
        inner = -role if isinstance(getattr(node, "op", None), ast.Not | ast.Invert) else role
        if field == "test":
            inner = GUARD if _is_guard(node) else BRANCH
        children = value if isinstance(value, list) else [value]
        for child in children[:1] if (field, called) == ("args", "require") else children:
            if isinstance(child, ast.AST):
                yield from _changes(child, inner, known)


def _brief(text: str) -> str:
    text = ast.unparse(ast.parse(text)).replace("arithmetic.", "").replace("self.", "")
    return text if len(text) <= 72 else f"{text[:44]} ... {text[-23:]}"


def mutants(path: Path) -> list[Mutant]:
    """Each is named by its function and its text, so that edits elsewhere leave the name alone."""
    tree, found = ast.parse(path.read_text()), []
    seen: Counter[tuple[str, str]] = Counter()
    shared = {"min", "max", "all", "any"} | {getattr(node, "name", "") for node in ast.walk(tree)}
    for top in tree.body:
        for member in top.body if isinstance(top, ast.ClassDef) else [top]:
            known = shared | {node.id for node in ast.walk(member) if isinstance(node, ast.Name)}
            changes = list(_changes(member, HYPOTHESIS, known))
            if isinstance(member, ast.FunctionDef) and not _WORDING.fullmatch(member.name):
                owner = member.name if member is top else f"{getattr(top, 'name', '')}.{member.name}"
            elif member is top and isinstance(member, ast.Assign | ast.AnnAssign):
                owner = ast.unparse(member.targets[0] if isinstance(member, ast.Assign) else member.target)
                changes += [(node, f"{_text(node)} / 2") for node, new in changes if new == "0.0"]
            else:
                continue
            assignments = (node for node in ast.walk(member) if isinstance(node, ast.Assign))
            variables = {id(node): ast.unparse(each.targets[0]) for each in assignments for node in ast.walk(each)}
            for node, replacement in changes:
                change = f"{_brief(ast.unparse(node))} -> {_brief(replacement)}"
                seen[owner, change] += 1
                change += f" #{seen[owner, change]}" * (seen[owner, change] > 1)
                found.append(Mutant(path, owner, change, variables.get(id(node), ""), top, node, replacement))
    return found
