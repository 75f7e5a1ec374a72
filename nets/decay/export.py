"""A report as files: JSON, CSV tables and a plot."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from certify.support.files import remove_earlier, write_atomically
from certify.support.spreadsheets import csv_text
from nets.decay.estimator import Fit
from nets.decay.results import Comparison, Profile, Report

_SUMMARY = "model architecture length theta gamma_pade gap relative_error regime horizon parameters"


def _fit(fit: Fit | Profile) -> dict[str, Any]:
    low, high = fit.interval or (None, None)
    figures = {"r_squared": fit.r_squared, "first_token_share": fit.first_token_share}
    return {"gamma": fit.gamma, "low": low, "high": high} | figures


def _summary(profile: Profile) -> dict[str, Any]:
    low, high = profile.spread or (None, None)
    rest = {
        "spread_low": low,
        "spread_high": high,
        "shape": profile.shape and profile.shape.verdict,
        "protocol": profile.protocol and str(profile.protocol),
    }
    return {key: getattr(profile, key) for key in _SUMMARY.split()} | _fit(profile) | rest


def _tables(p: Profile) -> dict[str, list[dict[str, Any]]]:
    return {
        "summary": [_summary(p)],
        "curve": [{"distance": d, "attention": weight} for d, weight in enumerate(p.curve)],
        "layers": [{"layer": layer.layer} | _fit(layer) for layer in p.layers],
        "heads": [{"layer": x.layer, "head": i} | _fit(head) for x in p.layers for i, head in enumerate(x.heads)],
        "protocols": [asdict(a.protocol) | {"gamma": a.gamma, "r_squared": a.r_squared} for a in p.alternatives],
    }


def save(report: Report, folder: Path) -> None:
    assert isinstance(report, Profile | Comparison)
    if isinstance(report, Profile):
        stem, tables, measured = "profile", _tables(report), report.gamma is not None
    else:
        stem, measured = "comparison", bool(report.decomposition)
        tables = {
            "summary": list(map(_summary, report.models)),
            "decomposition": list(map(asdict, report.decomposition)),
        }
        for number, each in enumerate(report.models, 1):
            save(each, folder / f"{number}-{re.sub(r'[^A-Za-z0-9.]+', '-', Path(each.model).name)[:80]}")
    # The JSON file goes first and comes back last, so it is never beside another run's tables.
    remove_earlier(folder / f"{stem}.json", folder / f"{stem}.png", *(folder / f"{name}.csv" for name in tables))
    for name, rows in tables.items():
        if rows:
            text = csv_text([rows[0], *(row.values() for row in rows)])
            write_atomically(folder / f"{name}.csv", text.encode(errors="replace"))
    if measured:
        report.plot(folder / f"{stem}.png")
    write_atomically(folder / f"{stem}.json", msgspec.json.encode(report) + b"\n")
