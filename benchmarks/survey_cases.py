"""The survey's inputs. Each case takes a size, and gives a command's arguments or a call to time."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import certify
import flows
import gates
import nets

HUB_MODEL = "EleutherAI/pythia-70m"


class Case(NamedTuple):
    unit: str
    usual: int
    large: int
    prepare: Callable[[int], Any]

    def sizes(self) -> str:
        return f"{self.usual}, {self.large} {self.unit}" if self.unit else ""


def fixed(value: Any) -> Case:
    return Case("", 1, 1, lambda _: value)


def table(rows: Any) -> str:
    np.savetxt("table.csv", rows, "%.6f", ",")
    return "table.csv"


def problem(head: str, **tables: dict[str, str]) -> str:
    sections = [f"[{name}]\n" + "".join(f"{k} = {v!r}\n" for k, v in rows.items()) for name, rows in tables.items()]
    Path("problem.toml").write_text("\n".join([head, *sections]))
    return "problem.toml"


def normal(*shape: int) -> Any:
    return np.random.default_rng(2027).standard_normal(shape).round(6)


def each(n: int, value: str) -> dict[str, str]:
    return {f"x{i}": value for i in range(n)}


def ring(n: int) -> list[str]:
    """A forced ring of oscillators at rest."""
    return [f"3*x{i} - sin(x{(i + 1) % n}) + x{i - 1 if i else n - 1}^3/5 - a*{1 + i % 7}/7" for i in range(n)]


def lorenz96(n: int) -> dict[str, str]:
    return {f"x{i}": f"(x{(i + 1) % n} - x{(i - 2) % n})*x{(i - 1) % n} - x{i} + 2" for i in range(n)}


def ripple(n: int) -> dict[str, str]:
    return {f"x{i}": f"{i % 5}/4" for i in range(n)}


def waves(n: int) -> list[str]:
    """About n roots in the unit square."""
    return [f"sin({round(3 * n**0.5)}*x + y/3) - x/2", f"cos({round(3 * n**0.5)}*y - x/5) - y/3"]


def partial_exp(n: int) -> str:
    return " + ".join(f"x^{k}/{k + 1}" for k in range(n + 1))


def bowl(n: int) -> str:
    return " + ".join(f"x{i}^2 + sin(x{i}*x{(i + 1) % n})/4 + 1/10" for i in range(n))


def polygon(n: int) -> Any:
    return np.column_stack([np.cos(2 * np.pi * np.arange(n) / n), np.sin(2 * np.pi * np.arange(n) / n)]).round(6)


def cross(n: int) -> Any:
    return np.concatenate([np.eye(n // 2), -np.eye(n // 2)])


def chain(n: int) -> Any:
    return np.random.default_rng(2027).integers(1, 1000, (n, n))


def run(width: int = 64, length: int = 64, model: str = "transformer") -> Any:
    return nets.cached_run(nets.Config(model, "medium", steps=20, width=width, length=length), progress=False)


def checkpoint(width: int) -> str:
    nets.save(run(width), "run.safetensors")
    return "run.safetensors"


def probed(call: Callable[..., Any], length: int, *others: Any) -> Any:
    return partial(call, run(length=length).model, *others, nets.Probe(run(length=length).config))


def certificate(n: int) -> str:
    flows.fate(normal(n, 3), 2).save("fate.cert.json")
    return "fate.cert.json"


def claims(n: int) -> str:
    lines = [f"gates.claim('c{k}', 'a root')(lambda: certify.prove_root('x^2 - {k + 2}', 2))" for k in range(n)]
    Path("claims.py").write_text("\n".join(["import certify, gates", *lines]))
    return "claims.py"


def ledger(n: int) -> str:
    gates.run_all(claims=claims(n), out=f"out{n}")
    return f"out{n}"


def fresh(stem: str) -> str:
    """A folder with no earlier results to resume from."""
    return f"{stem}-{len(list(Path().iterdir()))}"


A, SQUARE, BETA = {"a": "1"}, {"x": "0..1", "y": "0..1"}, ["--beta", 2]
SMALL_STUDY = ["--chain", "medium", "--seeds", 1, "--steps", 20, "--jobs", 1]

COMMANDS = {
    **{f"{package} --help": fixed([]) for package in ("certify", "flows", "nets", "gates")},
    "certify root": Case(
        "equations", 50, 500, lambda n: [problem(f"equations = {ring(n)}", guess=each(n, "0"), parameters=A)]
    ),
    "certify roots": Case("roots", 30, 300, lambda n: [problem(f"equations = {waves(n)}", variables=SQUARE)]),
    "certify inequality": Case("variables", 2, 6, lambda n: [bowl(n), *(f"--for=x{i}=-1..1" for i in range(n))]),
    "certify integrate": Case(
        "variables", 8, 80, lambda n: [problem("until = 5", derivatives=lorenz96(n), initial=ripple(n))]
    ),
    "certify sign": Case("degree", 20, 200, lambda n: [partial_exp(n), "--for", "x=-1..inf"]),
    "certify spectrum": Case("rows", 30, 300, lambda n: [table(normal(n, n))]),
    "flows simulate": Case("tokens", 32, 320, lambda n: [table(normal(n, 3)), *BETA, "--until", 50]),
    "flows enclose": Case("tokens", 10, 100, lambda n: [table(normal(n, 3)), *BETA, "--until", 5]),
    "flows fate": Case("tokens", 10, 100, lambda n: [table(normal(n, 3)), *BETA]),
    "flows threshold": Case("tokens", 10, 40, lambda n: [table(normal(n, 3)), "--between", 1, 4, "--width", "1e-6"]),
    "flows equilibrium": Case("tokens", 6, 20, lambda n: [table(cross(n)), *BETA]),
    "flows law": Case("power", 4, 40, lambda n: ["--sizes", 3, 5, "--power", n]),
    "flows passage": Case(
        "power", 2, 20, lambda n: ["--sizes", 3, 5, *BETA, "--power", n, "--from", "0.1", "--to", "0.5"]
    ),
    "flows census": Case("power", 2, 8, lambda n: ["--sizes", "2,3,7", "--beta", "0.7", "--power", n]),
    "flows sweep": Case("starts", 16, 160, lambda n: ["--starts", n, "--jobs", 1, "--out", fresh("sweep")]),
    "nets chain": Case("symbols", 20, 200, lambda n: [table(chain(n))]),
    "nets train": Case("steps", 100, 1000, lambda n: ["--model", "transformer", "--chain", "medium", "--steps", n]),
    "nets theory": Case("wide", 64, 256, lambda n: [checkpoint(n), "--block", 5, "--reduced"]),
    "nets reproduce": Case("wide", 32, 128, lambda n: [*SMALL_STUDY, "--width", n, "--out", fresh("study")]),
    "nets prove chain": Case("symbols", 10, 100, lambda n: [table(chain(n))]),
    "nets prove direction": Case("wide", 32, 128, lambda n: [checkpoint(n), "--block", 5]),
    "nets prove singular": fixed([]),
    "nets prove shift": Case("wide", 4, 16, lambda n: ["--width", n]),
    "nets profile": Case("tokens", 200, 2000, lambda n: [HUB_MODEL, "--length", n, "--windows", 2]),
    "gates run-all": Case("claims", 20, 200, lambda n: ["--claims", claims(n), "--out", fresh("out")]),
    "gates run": Case("claims", 20, 200, lambda n: ["c1*", "--claims", claims(n), "--out", fresh("out")]),
    "gates list": Case("claims", 20, 200, lambda n: ["--claims", claims(n)]),
    "gates report": Case("claims", 20, 200, lambda n: ["--out", ledger(n)]),
    "gates verify": Case("tokens", 10, 100, lambda n: [certificate(n)]),
    "gates init": Case("", 1, 1, lambda _: [fresh("paper")]),
}

CALLS = {
    "certify.Function": Case("equations", 100, 1000, lambda n: partial(certify.Function, ring(n), n, A)),
    "certify.Function.enclose": Case(
        "equations", 50, 500, lambda n: partial(certify.Function(ring(n), n, A).enclose, ["0..1"] * n, jacobian=True)
    ),
    "certify.Function.exact": Case(
        "equations",
        50,
        500,
        lambda n: partial(certify.Function([*lorenz96(n).values()], n).exact, [Fraction(1, 3)] * n, jacobian=True),
    ),
    "certify.read_problem": Case(
        "equations",
        100,
        1000,
        lambda n: partial(certify.read_problem, problem(f"equations = {ring(n)}", guess=each(n, "0"), parameters=A)),
    ),
    "certify.prove_root": Case("equations", 50, 500, lambda n: partial(certify.prove_root, ring(n), each(n, "0"), A)),
    "certify.prove_root, 100 digits": Case(
        "equations", 10, 100, lambda n: partial(certify.prove_root, ring(n), each(n, "0"), A, digits=100)
    ),
    "certify.prove_roots": Case("roots", 30, 300, lambda n: partial(certify.prove_roots, waves(n), SQUARE)),
    "certify.prove_branch": Case(
        "equations", 4, 40, lambda n: partial(certify.prove_branch, ring(n), each(n, "0"), {"a": "0..2"})
    ),
    "certify.prove_inequality": Case(
        "variables", 2, 6, lambda n: partial(certify.prove_inequality, bowl(n), each(n, "-1..1"))
    ),
    "certify.prove_residual": Case(
        "equations", 100, 1000, lambda n: partial(certify.prove_residual, [*lorenz96(n).values()], each(n, "2"))
    ),
    "certify.prove_identity": Case(
        "terms",
        30,
        300,
        lambda n: partial(
            certify.prove_identity, " + ".join(f"1/((x + {k})*(x + {k + 1}))" for k in range(n)), f"{n}/(x*(x + {n}))"
        ),
    ),
    "certify.prove_sign": Case(
        "degree", 20, 200, lambda n: partial(certify.prove_sign, partial_exp(n), {"x": "-1..inf"})
    ),
    "certify.prove_spectrum": Case("rows", 30, 300, lambda n: partial(certify.prove_spectrum, normal(n, n))),
    "certify.integrate": Case("variables", 8, 80, lambda n: partial(certify.integrate, lorenz96(n), ripple(n), 5)),
    "certify.integrate, 200 bits": Case(
        "time", 2, 20, lambda n: partial(certify.integrate, lorenz96(4), ripple(4), n, precision=200)
    ),
    "flows.simulate": Case("tokens", 32, 320, lambda n: partial(flows.simulate, normal(n, 3), 2, 50)),
    "flows.enclose": Case("dimensions", 4, 40, lambda n: partial(flows.enclose, normal(8, n), 2, 5)),
    "flows.fate": Case("dimensions", 2, 10, lambda n: partial(flows.fate, normal(24, n), 2, kernel="softmax")),
    "flows.fate, a range of beta": Case(
        "thousandths wide", 5, 50, lambda n: partial(flows.fate, normal(6, 3), (2, Fraction(2000 + n, 1000)))
    ),
    "flows.threshold": Case("digits", 3, 9, lambda n: partial(flows.threshold, normal(10, 3), (1, 4), f"1e-{n}")),
    "flows.equilibrium": Case("tokens", 6, 20, lambda n: partial(flows.equilibrium, cross(n), 2, kernel="softmax")),
    "flows.isolate": Case(
        "tokens", 12, 120, lambda n: partial(flows.isolate, [[1, 0, 0], [-1, 0, 0]], "1/2", sizes=(n // 2, n // 2))
    ),
    "flows.nearby_equilibrium": Case(
        "tokens", 5, 50, lambda n: partial(flows.nearby_equilibrium, polygon(n), 2, power=60)
    ),
    "flows.closed_form": Case(
        "tokens", 12, 120, lambda n: partial(flows.closed_form, "two-cluster", "(1..inf)", sizes=(n // 3, n - n // 3))
    ),
    "flows.law": Case("tokens", 12, 120, lambda n: partial(flows.law, (n // 3, n - n // 3), kernel="softmax")),
    "flows.passage": Case("power", 2, 20, lambda n: partial(flows.passage, (3, 5), 2, "0.1", "0.5", power=n)),
    "flows.census": Case("beta", 1, 5, lambda n: partial(flows.census, (2, 3, 7), n, kernel="softmax")),
    "flows.sweep": Case(
        "tokens", 16, 160, lambda n: lambda: flows.sweep(tokens=n, starts=4, out=fresh("sweep"), plot=False, jobs=1)
    ),
    "nets.Chain": Case("symbols", 20, 200, lambda n: partial(nets.Chain, chain(n))),
    "nets.train": Case(
        "wide",
        64,
        256,
        lambda n: partial(nets.train, nets.Config("transformer", "medium", 20, width=n), progress=False),
    ),
    "nets.held_out": Case("long", 64, 640, lambda n: partial(nets.held_out, run(length=n).model, run(length=n).config)),
    "nets.load": Case("wide", 64, 256, lambda n: partial(nets.load, checkpoint(n))),
    "nets.bayes_loss": Case("long", 64, 640, lambda n: partial(nets.bayes_loss, run(length=n).config)),
    "nets.geometry": Case("long", 64, 640, lambda n: probed(nets.geometry, n)),
    "nets.compare": Case("long", 64, 640, lambda n: probed(nets.compare, n, run(length=n, model="mlp").model)),
    "nets.perturb": Case("long", 64, 640, lambda n: probed(nets.perturb, n)),
    "nets.ablate": Case(
        "long",
        64,
        640,
        lambda n: partial(
            nets.ablate, run(length=n), run(length=n, model="mlp").model, nets.Probe(run(length=n).config)
        ),
    ),
    "nets.scaling": Case("long", 128, 1280, lambda n: partial(nets.scaling, run(), (n // 4, n // 2, n))),
    "nets.linearise_block": Case("wide", 64, 256, lambda n: partial(nets.linearise_block, run(n), 5)),
    "nets.cka": Case("rows", 2000, 20000, lambda n: partial(nets.cka, normal(n, 64), normal(n, 32))),
    "nets.effective_rank": Case("rows", 2000, 20000, lambda n: partial(nets.effective_rank, normal(n, 64))),
    "nets.prove_chain": Case("symbols", 10, 100, lambda n: partial(nets.prove_chain, table(chain(n)))),
    "nets.prove_block": Case("wide", 32, 128, lambda n: partial(nets.prove_block, run(n), 5)),
    "nets.prove_maximum_entropy": Case("distances", 1000, 10000, lambda n: partial(nets.prove_maximum_entropy, n, "4")),
    "gates.verify_file on Arb": Case("tokens", 6, 18, lambda n: partial(gates.verify_file, certificate(n), "arb")),
    "gates.read_ledger": Case("claims", 20, 200, lambda n: partial(gates.read_ledger, f"{ledger(n)}/ledger.json")),
}
