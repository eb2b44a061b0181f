"""Every example of the manual runs. The C++ ones are excerpts of programs that .ci/run builds."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import mixscout as ms

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
#: What the text of a worked analysis says that its code finds.
CLAIMS = {
    "worked-frame.md": lambda model, kind, **_: (
        ari(kind, model.labels_) > 0.95 and model.outliers_.nonzero()[0].tolist() == [7]
    ),
    "worked-embeddings.md": lambda model, coarse, topic, novel, limit, **_: (
        ari(topic, model.labels_) > 0.99
        and ari(topic // 4, coarse.labels_) > 0.99
        and (model.mixture_.score_samples(novel) < limit).mean() > 0.9
    ),
    "worked-cells.md": lambda model, truth, **_: ari(truth, model.transduction_) > 0.99,
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def unindented(text):
    return "\n".join(line.strip() for line in text.splitlines())


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks_run_in_order(page):
    names = {"__name__": "manual"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    if page.name in CLAIMS:
        assert CLAIMS[page.name](**names)


def test_the_wine_example_reports_its_choice_and_draws(capsys):
    model = runpy.run_path(str(ROOT / "docs/examples/wine.py"))["model"]
    choice = f"k = {model.n_components_}, covariance model {model.covariance_type_}"
    assert choice in capsys.readouterr().out
    assert plt.imread("wine.png").std() > 0


@pytest.mark.parametrize(("language", "source"), [("cpp", "*.cpp"), ("cmake", "CMakeLists.txt")])
def test_cpp_blocks_come_from_the_example(language, source):
    program = unindented("".join(map(Path.read_text, (ROOT / "cpp/examples").glob(source))))
    excerpts = [block for page in PAGES for block in blocks(page, language)]
    assert excerpts
    for block in excerpts:
        for paragraph in block.split("\n\n"):
            assert unindented(paragraph) in program


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: mixscout\.(.+)$", (ROOT / "docs/api.md").read_text(), re.M)
    assert set(listed) == {*ms.__all__, *(f"plot.{name}" for name in ms.plot.__all__)}
