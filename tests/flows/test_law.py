import numpy as np
import pytest

import certify
import flows

OPEN = {"c": "(-1..1)", "beta": "(1..inf)"}


def known_law(m, k, kernel):
    K, K1 = kernel.format("c"), kernel.format("1")
    return f"(1 - c^2)*{K}*({k}/({m}*{K1} + {k}*{K}) + {m}/({k}*{K1} + {m}*{K}))"


@pytest.mark.parametrize("power", range(1, 7))
@pytest.mark.parametrize("sizes", [(6, 6), (3, 7), (1, 1000)])
def test_the_law_and_its_sign(power, sizes):
    law = flows.law(sizes, power=power).law
    assert certify.prove_identity(law, known_law(*sizes, f"(1 + beta*{{}})^{power}")).proved
    sign = certify.prove_sign(law, OPEN)
    assert ("c*beta + 1", power) in [(zero.factor, zero.order) for zero in sign.zeros]
    assert sign.sign == ("mixed" if power % 2 else "nonnegative")
    # For odd p, the larger cluster's negative weight can cancel the smaller one's own.
    assert bool(sign.undefined) == (power % 2 == 1 and sizes[0] != sizes[1])


def test_softmax():
    law = flows.law((2, 5), kernel="softmax").law
    assert certify.prove_identity(law, known_law(2, 5, "exp(beta*{})")).proved
    assert certify.prove_sign(law, {"c": "(-1..1)", "beta": "-inf..inf"}).sign == "positive"


def test_the_law_is_what_separate_tokens_do():
    state = flows.simulate([[1, 0]] * 2 + [[0, 1]] * 3, 2, "1e-6", power=3).state
    rate = certify.Function(flows.law((2, 3), 2, power=3).law, "c")([0.0])
    assert state[0] @ state[-1] / 1e-6 == pytest.approx(np.ravel(rate)[0], rel=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.update(sizes=[6, 7]),
        lambda s: s.update(kernel={"name": "softmax"}),
        lambda s: s["kernel"].update(power=4),
        lambda s: s.update(law=s["law"] + " + 1e-99"),
        lambda s: s.update(law="1/(c - c)"),
        lambda s: s.update(beta="2"),
        lambda s: s.update(law=f"0 = -({s['law']})"),
    ],
)
def test_a_false_law_is_rejected(recheck, change):
    assert recheck(flows.law((6, 6)), lambda content: change(content["statement"])) == "rejected"


def test_the_command(command):
    done = command("flows", "law", "--sizes", 3, 4, "--power", 4, "--json")
    assert done.status == 0 and "(beta*c + 1)**4" in done.json["law"] and r"\beta" in done.json["latex"]
