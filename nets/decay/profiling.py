"""Profiling one model, or comparing several."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace
lazy import torch

from certify.support.command import progress
from certify.support.errors import InputError
from nets.decay import law
from nets.decay.decomposition import decompose
from nets.decay.estimator import estimate
from nets.decay.geometry import Geometry, read_geometry
from nets.decay.protocols import PROTOCOLS
from nets.decay.results import Comparison, Profile, Sample
from nets.decay.settings import Settings
from nets.decay.tally import Tally
from nets.decay.windows import SAMPLE_NAME, cut_windows, random_windows, read_prose
lazy from nets.decay import loading
lazy from nets.decay.capture import capture
lazy from nets.runtime import choose_device, computing_on


def profile(model: str | Path, **options: Any) -> Profile:
    """Measure how attention decays in a causal model, given its hub id or its folder. `Settings` lists the options."""
    return compare_profiles([model], **options).models[0]


def compare_profiles(models: Iterable[str | Path], **options: Any) -> Comparison:
    """Profile each model at the same length, and decompose their exponents."""
    settings = Settings(**options)
    names = list(dict.fromkeys(map(str, [models] if isinstance(models, str | Path) else models)))
    if not names or "" in names:
        raise InputError("name a model: a hub id or a folder")
    measuring = not settings.config_only
    text = read_prose(settings.text, settings.keep_whitespace) if measuring and not settings.random_tokens else None

    # Whatever can be refused is refused before any weights are fetched.
    configs, geometries, lengths, windows = {}, {}, [], {}
    with loading.quietly():
        for name in names:
            with _about(name):
                configs[name] = loading.load_config(name)
                geometries[name] = read_geometry(configs[name])
                lengths.append(settings.length_within(geometries[name].context))
        profiles = [_predict(name, geometries[name], min(lengths)) for name in names]
        if not measuring:
            return Comparison(profiles, [])
        length, count = min(lengths), settings.windows_of(min(lengths))
        for name in names:
            with _about(name):
                tokenizer = loading.load_tokenizer(name)
                if text is None:
                    windows[name] = random_windows(tokenizer, length, count, settings.seed)
                else:
                    windows[name] = cut_windows(text, tokenizer, length, count)
        for i, name in enumerate(names):
            with _about(name):
                profiles[i] = _measure(profiles[i], configs[name], windows[name], settings)
    return Comparison(profiles, decompose(profiles))


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _predict(name: str, geometry: Geometry, length: int) -> Profile:
    pade = None if geometry.theta is None else law.gamma_pade(geometry.theta, length)
    negative = ["gamma_Pade is negative, as it is whenever T > sqrt(2) theta."] * (pade is not None and pade < 0)
    return Profile(
        model=name,
        architecture=geometry.architecture,
        length=length,
        context=geometry.context,
        window=geometry.window,
        grouped_queries=geometry.grouped_queries,
        theta=geometry.theta,
        gamma_pade=pade,
        predicted_regime=None if pade is None else law.regime((pade, pade)),
        caveats=geometry.caveats + negative,
    )


def _measure(predicted: Profile, config: Any, windows: Any, settings: Settings) -> Profile:
    device = choose_device(settings.device)
    with computing_on(torch.get_num_threads() if settings.threads is None else settings.threads):
        model = loading.load_model(predicted.model, config, device)
        if windows.max() >= model.get_input_embeddings().weight.shape[0]:
            raise InputError("the tokenizer gives tokens that the model does not have")
        started = time.process_time()
        found = capture(model, progress(windows, "Reading", len(windows)) if settings.progress else windows)
        seconds = time.process_time() - started
    source = "random tokens" if settings.random_tokens else str(settings.text or SAMPLE_NAME)
    sample = Sample(source, len(windows), settings.seed, str(device), found.route, found.disagreement, seconds)
    return _fitted(replace(predicted, sample=sample, parameters=model.num_parameters()), found.tallies, settings)


def _fitted(predicted: Profile, tallies: list[Tally], settings: Settings) -> Profile:
    reaches = sorted(tally.reach for tally in tallies)
    protocol = PROTOCOLS[settings.protocol](predicted.length, reaches[-1])
    fit, layers, shape, alternatives, curve = estimate(tallies, protocol, settings.seed)
    gamma, interval, theta = fit.gamma, fit.interval, predicted.theta
    assert gamma is not None
    # A poor fit rules an alternative out only if this protocol does better.
    bar = law.GOOD_FIT if (fit.r_squared or 0) > law.GOOD_FIT else -math.inf
    rivals = [gamma, *(each.gamma for each in alternatives if each.r_squared > bar)]
    gap = None if predicted.gamma_pade is None else gamma - predicted.gamma_pade
    has_horizons = theta is not None and interval is not None and 0 < interval[0] <= interval[1] < 1
    caveats = {
        "One window gives no interval, so no regime: give more text or more windows, or a shorter length.": (
            len(tallies[0].later_keys) == 1
        ),
        f"Some layers see only {reaches[0]} tokens back, so the mean over all layers has a step there.": (
            reaches[0] < protocol.farthest
        ),
        "The power law is not shown to be the shape of A(d), so gamma is only a slope.": shape.verdict != "power law",
    }
    return replace(
        predicted,
        caveats=predicted.caveats + [caveat for caveat, applies in caveats.items() if applies],
        gamma=gamma,
        interval=interval,
        r_squared=fit.r_squared,
        regime=law.regime(interval),
        spread=(min(rivals), max(rivals)),
        alternatives_counted=len(rivals) - 1,
        regime_over_protocols=law.regime(interval and (min(interval[0], *rivals), max(interval[1], *rivals))),
        gap=gap,
        relative_error=abs(gap / gamma) if gap is not None and gamma else None,
        horizon=law.horizon(theta, gamma) if theta is not None and 0 < gamma < 1 else None,
        horizon_interval=tuple(law.horizon(theta, g) for g in interval[::-1]) if interval and has_horizons else None,
        first_token_share=fit.first_token_share,
        sliding_window=reaches[0] < (predicted.window or 0) < predicted.length,
        protocol=protocol,
        shape=shape,
        alternatives=alternatives,
        layers=layers,
        curve=curve.tolist(),
    )
