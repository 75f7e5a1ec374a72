"""The keywords that say which flow, and which tokens, a call is about."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

from certify.numbers import Number, exact, spell
from certify.support.errors import InputError
from certify.support.tables import read_matrix
from flows.checks.subject import Configuration, Subject, factor_gram
from flows.checks.tokens import Tokens, cluster_sizes
from flows.kernels import Kernel
from flows.tokens import read_tokens
from flows.variants import Head, Variant

MAX_ENTRY_BITS = 2**15


class Attention(TypedDict, total=False):
    kernel: str  # "polynomial" (the default), "softmax", or a formula in c and beta
    power: int | None  # of the polynomial kernel; 2 by default
    unnormalised: bool
    causal: bool
    heads: Sequence[Mapping[str, Any]] | None  # each maps query, key or value to a matrix
    masses: Sequence[Number] | None  # of each token in a row


class Model(Attention, total=False):
    sizes: Sequence[int] | None  # how many coincident tokens each row stands for
    gram: bool  # the matrix holds the tokens' inner products
    dimension: int | None  # with `gram`; by default 3, or the rank if that is more


def read_attention(options: Attention) -> tuple[Kernel, Variant | None]:
    kernel = Kernel.named(options.get("kernel", "polynomial"), options.get("power"))
    return kernel, _read_variant(options)


def _read_variant(options: Attention) -> Variant | None:
    """None for the plain flow. A head's matrix is a path, an array or rows."""
    unnormalised, causal = bool(options.get("unnormalised")), bool(options.get("causal"))
    heads = options.get("heads") or []
    if not all(isinstance(head, Mapping) and set(head) <= set(Head.__struct_fields__) for head in heads):
        raise InputError("expected a list of heads, each a mapping from query, key or value to a matrix")
    tables = [{part: read_matrix(matrix) for part, matrix in head.items()} for head in heads]
    stored = [Head(**{part: [list(map(spell, row)) for row in t.rows] for part, t in head.items()}) for head in tables]
    binary = any(table.binary for head in tables for table in head.values())
    return Variant(unnormalised, causal, stored or None, binary) if unnormalised or causal or stored else None


def read_subject(source: Any, **model: Unpack[Model]) -> Subject:
    if unknown := set(model) - set(Model.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    kernel, variant = read_attention(model)
    dimension, masses = model.get("dimension"), model.get("masses")
    table = read_matrix(source) if model.get("gram") else read_tokens(source)
    table.limit_bits(MAX_ENTRY_BITS)
    texts = [[spell(entry) for entry in row] for row in table.rows]
    tokens = Tokens(cluster_sizes(model.get("sizes"), len(texts)), len(texts[0]), binary=table.binary)
    tokens.masses = None if masses is None else [spell(exact(mass)) for mass in masses]
    if model.get("gram"):
        rank = len(factor_gram(table.rows, dimension).pivots)
        tokens.gram, tokens.dimension = texts, max(rank, 3) if dimension is None else dimension
    elif dimension in (None, tokens.dimension):
        tokens.rows = texts
    else:
        raise InputError(f"{table.places[0]}: the tokens have {tokens.dimension} coordinates, not {dimension}")
    subject = Subject(kernel=kernel, variant=variant, tokens=tokens)
    Configuration.of(subject, merge=False).mixing(list)  # so that a bad shape is named now
    return subject
