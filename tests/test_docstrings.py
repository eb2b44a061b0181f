"""The examples in the API reference run, and every parameter is described."""

import doctest
import inspect

import pytest

import mixscout as ms
from tests.estimators import ESTIMATORS


@pytest.mark.parametrize("subject", [*ESTIMATORS, ms.bootstrap, ms.save])
def test_examples_run(subject):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(subject, globs={}):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_parameter_is_described(kind):
    section = inspect.getdoc(kind).split("Parameters\n")[1].split("Attributes\n")[0]
    headings = [line.split(" :")[0] for line in section.splitlines() if line[:1].isalpha()]
    assert {name for line in headings for name in line.split(", ")} == set(kind().get_params())
