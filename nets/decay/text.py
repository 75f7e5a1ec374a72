"""A profile or a comparison in words and tables."""

import io
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nets.decay.estimator import CONFIDENCE
from nets.decay.law import GOOD_FIT
from nets.decay.results import Comparison, Profile, Report


def _figure(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)


def _between(ends: tuple[float, float] | None, style: str = ".3f") -> str:
    return "-" if ends is None else f"{ends[0]:{style}} to {ends[1]:{style}}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*map(Text, row))  # a model's name is never markup
    buffer = io.StringIO()
    Console(file=buffer, width=1000, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _prediction(p: Profile) -> dict[str, str]:
    if p.gamma_pade is None:
        return {"gamma_Pade": "none"}
    facts = {"gamma_Pade": f"{p.gamma_pade:.3f} ({p.predicted_regime}), from theta = {p.theta:.10g} and T = {p.length}"}
    if p.gap is not None:
        facts["gap"] = f"{p.gap:+.3f}, an error of {_figure(p.relative_error, '.0%')} of the measured gamma"
        facts["horizon"] = "none: it is defined for 0 < gamma < 1" if p.horizon is None else f"{p.horizon:.0f} tokens"
        facts["horizon"] += f" ({_between(p.horizon_interval, '.0f')})" if p.horizon_interval else ""
    return facts


def _measurement(p: Profile) -> dict[str, str]:
    if p.shape is None or p.sample is None:
        return {}
    interval = f"{CONFIDENCE:.0%} bootstrap interval {_between(p.interval)}" if p.interval else "no interval"
    left_out = len(p.alternatives) - (p.alternatives_counted or 0)
    poor = f" (and without {left_out} whose R^2 is {GOOD_FIT} or less)" * (left_out > 0)
    rivals = ", ".join(f"{name} {value:.3f}" for name, value in p.shape.r_squared.items())
    return {
        "gamma": f"{_figure(p.gamma)}, {interval}, R^2 {_figure(p.r_squared)}",
        "protocol": str(p.protocol),
        "read": f"{p.sample.source}, {p.sample.windows} x {p.length} tokens, in float32 on {p.sample.device}",
        "spread": f"{_between(p.spread)} over {p.alternatives_counted} reasonable protocols{poor}",
        "regime": f"{p.regime} by the interval; {p.regime_over_protocols} with the spread",
        "first token": f"{_figure(p.first_token_share, '.1%')} of attention",
        "shape": f"{p.shape.verdict} (R^2: {rivals})",
        "uniform null": f"would report gamma {p.shape.null_gamma:.3f}, with R^2 {p.shape.null_r_squared:.3f}",
    }


def _profile(p: Profile) -> list[str]:
    status = "predicted from the configuration alone" if p.gamma is None else "measured in floats, not proved"
    facts = "\n".join(f"{label:14}{fact}" for label, fact in (_measurement(p) | _prediction(p)).items())
    rows = []
    for layer in p.layers:
        heads = [head.gamma for head in layer.heads if head.gamma is not None]
        figures = _figure(layer.gamma), _between(layer.interval), _figure(layer.r_squared)
        extremes = _between((min(heads), max(heads)) if heads else None, ".2f")
        rows.append([str(layer.layer), *figures, f"{layer.first_token_share:.1%}", extremes])
    layers = _table(["layer", "gamma", "interval", "R^2", "first token", "heads"], rows) if rows else ""
    return [f"{p.model} ({p.architecture}): {status}\n{facts}", layers, "\n".join(f"Note: {c}" for c in p.caveats)]


def _comparison(comparison: Comparison) -> list[str]:
    rows = [
        {
            "model": p.model,
            "theta": _figure(p.theta, ".10g"),
            "gamma_Pade": _figure(p.gamma_pade),
            **({"predicted regime": p.predicted_regime or "-"} if p.shape is None else _columns(p)),
        }
        for p in comparison.models
    ]
    first = comparison.models[0]
    blocks = [f"T = {first.length}", _table(list(rows[0]), [list(row.values()) for row in rows])]
    if first.sample is not None:
        protocols = "; or ".join(dict.fromkeys(str(p.protocol) for p in comparison.models))
        blocks[0] += f", on {first.sample.source}: measured in floats, not proved\nProtocol: {protocols}"
        terms = ["gamma", "geometry", "training", "architecture", "residual", "unseparated"]
        parts = [[each.model, *(_figure(getattr(each, term)) for term in terms)] for each in comparison.decomposition]
        legend = "A term marked - is not identified by these models, and is part of what is unseparated."
        blocks.append(f"{_table(['model', *terms], parts)}\n{legend}")
    return [*blocks, "\n".join(f"Note on {p.model}: {caveat}" for p in comparison.models for caveat in p.caveats)]


def _columns(p: Profile) -> dict[str, str]:
    return {
        "gamma": _figure(p.gamma),
        "interval": _between(p.interval),
        "spread": _between(p.spread, ".2f"),
        "R^2": _figure(p.r_squared),
        "error": _figure(p.relative_error, ".0%"),
        "shape": p.shape.verdict if p.shape else "-",
        "regime": p.regime or "-",
        "with the spread": p.regime_over_protocols or "-",
        "horizon": _figure(p.horizon, ".0f"),
        "first token": _figure(p.first_token_share, ".0%"),
    }


def describe(report: Report) -> str:
    assert isinstance(report, Profile | Comparison)
    return "\n\n".join(filter(None, _profile(report) if isinstance(report, Profile) else _comparison(report)))
