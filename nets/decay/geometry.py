"""What a model's configuration says about positions and heads."""

import math
from typing import Any

import msgspec

from certify.support.errors import InputError

# These write their base in the modelling code, and leave it out of the configuration.
_FIXED_BASES = {"gptj": 10_000, "codegen": 10_000, "roformer": 10_000}
_CONTEXT_KEYS = ("max_position_embeddings", "max_seq_len", "max_target_positions")
_WINDOW_KEYS = ("sliding_window", "attention_chunk_size", "attention_window_size", "window_size")
_UNMODELLED = "which gamma_Pade does not model"


class Geometry(msgspec.Struct):
    architecture: str
    context: int | None
    window: int | None  # of sliding attention; a configuration may state one that no layer uses
    grouped_queries: bool
    theta: float | None  # the RoPE base
    caveats: list[str]


def read_geometry(config: Any) -> Geometry:
    architecture = config.model_type
    # Plain values, since a configuration whose layers differ refuses attribute access to what varies.
    text_config = config.get_text_config(decoder=True)
    settings = text_config.to_dict()
    settings |= {alias: settings.get(name) for alias, name in text_config.attribute_map.items()}
    context, window = (_first_size(settings, keys) for keys in (_CONTEXT_KEYS, _WINDOW_KEYS))
    heads = settings.get("num_attention_heads") or 0
    grouped = (settings.get("num_key_value_heads") or settings.get("num_kv_heads") or heads) < heads
    grouped |= bool(settings.get("multi_query")) and heads > 1 and not settings.get("new_decoder_architecture")
    return Geometry(architecture, context, window, grouped, *_rope(architecture, settings))


def _first_size(settings: dict[str, Any], keys: tuple[str, ...]) -> int | None:
    return next((size for size in map(settings.get, keys) if isinstance(size, int) and size > 0), None)


def _rope_is_off(settings: dict[str, Any]) -> bool:
    """Some configurations carry a base that the model never uses."""
    return (
        bool(settings.get("alibi"))
        or any(settings.get(switch) is False for switch in ("use_mem_rope", "use_rope"))
        or settings.get("position_embedding_type", "rope") not in ("rope", "rotary")
    )


def _rope(architecture: str, settings: dict[str, Any]) -> tuple[float | None, list[str]]:
    rope = settings.get("rope_parameters") or {"rope_theta": _FIXED_BASES.get(architecture)}
    caveats = []
    if "rope_theta" not in rope:
        in_use = [kind for kind in rope if kind in (settings.get("layer_types") or ())] or list(rope)
        by_kind = {kind: rope[kind] for kind in in_use if isinstance(rope[kind], dict) and rope[kind].get("rope_theta")}
        chosen = "full_attention" if "full_attention" in by_kind else next(iter(by_kind), "")
        rope = by_kind.get(chosen, {})
        if len({each["rope_theta"] for each in by_kind.values()}) > 1:
            bases = ", ".join(f"{kind} {each['rope_theta']}" for kind, each in by_kind.items())
            caveats.append(f"The RoPE base differs by layer ({bases}); gamma_Pade uses that of {chosen}.")
    theta = rope.get("rope_theta")
    if theta is None or _rope_is_off(settings):
        return None, ["The model has no RoPE, so there is no gamma_Pade and no horizon."]
    if not isinstance(theta, int | float) or not 0 < theta < math.inf:
        raise InputError(f"the RoPE base in the configuration must be a positive number, not {theta!r}")
    if (share := _rotary_share(rope, settings)) < 1:
        caveats.append(f"RoPE turns only {share:.0%} of each head's dimensions, {_UNMODELLED}.")
    if (scaling := rope.get("rope_type", "default")) != "default":
        caveats.append(f"RoPE is scaled ({scaling}), {_UNMODELLED}.")
    if not all(settings.get("no_rope_layers") or ()):  # despite its name, it is 1 where a layer has RoPE
        caveats.append(f"Some layers have no RoPE, {_UNMODELLED}.")
    return float(theta), caveats


def _rotary_share(rope: dict[str, Any], settings: dict[str, Any]) -> float:
    if (turned := settings.get("qk_rope_head_dim")) is not None and settings.get("qk_nope_head_dim"):
        return turned / (turned + settings["qk_nope_head_dim"])
    if settings.get("rotary_dim"):
        head = settings.get("head_dim") or settings["hidden_size"] / settings["num_attention_heads"]
        return settings["rotary_dim"] / head
    return rope.get("partial_rotary_factor") or 1
