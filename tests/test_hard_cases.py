"""Every hard case is recovered, or refused as it describes, by every default fit."""

import pytest

from tests import hard_cases, hard_fits

SEEDS = [hard_cases.cases(seed) for seed in range(2)]


@pytest.mark.parametrize(
    ("fit", "draws"),
    [
        pytest.param(fit, draws, id=f"{fit}-{draws[0].name}")
        for fit in hard_fits.FITS
        for draws in zip(*SEEDS, strict=True)
        if hard_fits.applies(fit, draws[0])
    ],
)
def test_hard_case(fit, draws):
    for case in draws:
        assert hard_fits.outcome(fit, case) is None, case.expect


def test_the_cases_are_fair_and_their_check_can_fail():
    ideal = hard_cases.bayes_labels()
    for case in SEEDS[0]:
        if case.truth is not None:
            assert hard_cases.fault(case, ideal[case.name]) is None
            assert case.k == 1 or hard_cases.fault(case, ideal[case.name][::-1])
