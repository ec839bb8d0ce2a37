"""What a study prints, plots and saves."""

import html.parser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import jaxsleep as js
from jaxsleep.simulation import kernels

LABELS = ["<b>bold</b>", "$x^{$", "[red]", "=1+1", "_hidden", "\x1b[2Jbell"]
ARMS = js.Bernoulli(3)


@pytest.fixture(scope="module")
def grid():
    learners = [{"kind": "EXP3", "sweep": {"eta": [0.01, 0.1], "gamma": [0.0, 0.2, 0.5]}}]
    kernels.compile_block.cache_clear()
    results = js.run_study(
        js.Study(learners=learners, adversaries=[ARMS], seeds=16, sweep={"rounds": [50, 200, 800]})
    )
    assert kernels.compile_block.cache_info().misses == 2  # The play and the hindsight, for all 18 cells.
    return results


def axis():
    return Figure().add_subplot()


def test_labels_stay_text_in_every_output(tmp_path):
    learners = [{"kind": js.EXP3(0.1 + n), "label": label} for n, label in enumerate(LABELS)]
    adversaries = [{"kind": ARMS, "label": "<script>$y$"}]
    study = js.Study(title="<i>", learners=learners, adversaries=adversaries, rounds=50, seeds=16)
    printed = str(js.run_study(study, tmp_path))
    assert all(label in printed for label in LABELS[:-1])
    assert "\x1b" not in printed
    assert pd.read_csv(tmp_path / "summary.csv").learner[3] == "'=1+1"
    assert js.load_results(tmp_path).summary.learner.tolist() == LABELS

    tags, texts, parser = [], [], html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed((tmp_path / "report.html").read_text())
    assert {*LABELS[:-1], "<i>"} <= set(texts)
    assert not {"b", "i", "script", "link"} & {name for name, _ in tags}
    assert [dict(attributes)["src"][:5] for name, attributes in tags if name == "img"] == ["data:"] * 2
    assert "$x^{$" in (tmp_path / "regret.svg").read_text()
    assert "_hidden" in (tmp_path / "regret.svg").read_text()
    assert (tmp_path / "spread.pdf").read_bytes().startswith(b"%PDF")


def test_a_learner_that_fits_some_adversaries_is_listed_as_skipped():
    study = js.Study(
        learners=["EXP3", "Uniform"], adversaries=[js.Replay([[0, np.nan]] * 50), ARMS], rounds=50, seeds=16
    )
    results = js.run_study(study)
    assert results.summary.loss.isna().tolist() == [True, False, False, False]
    assert "Skipped EXP3: EXP3 needs every action awake" in str(results)


def test_the_regret_plot_draws_the_means_and_the_bound(grid):
    curves = grid.curves.query("setting.str.endswith('200') and learner == 'EXP3(eta=0.1, gamma=0)'")
    regret, bound = js.plot_regret(axis(), curves).lines
    np.testing.assert_allclose(regret.get_ydata()[1:], curves.regret_upper)
    np.testing.assert_allclose(bound.get_ydata(), np.log(3) / 0.1 + 0.1 * 3 * curves.rounds / 2)
    with pytest.raises(js.InputError, match="one setting, and the table has 3"):
        js.plot_regret(axis(), grid.curves)


def test_the_scaling_plot_fits_the_slope(grid):
    powers = grid.summary.assign(regret_upper=lambda cells: cells.rounds**0.7, regret_margin=0.01)
    labels = [text.get_text() for text in js.plot_scaling(axis(), powers).get_legend().get_texts()]
    assert len(labels) == 6
    assert all("slope 0.700" in label for label in labels)


def test_the_figures_follow_what_was_swept(grid):
    from jaxsleep.studies.figures import figures

    panels = {name: len(figure.axes) for name, figure in figures(grid)}
    assert panels == {
        "regret": 3,
        "spread": 3,
        "scaling": 1,
        "surface": 3 + 3,
    }  # Each surface has a colour bar.


def test_players_are_saved_whole_and_loading_imports_nothing(tmp_path):
    class Mine(js.Level):
        pass

    blend, file = js.Blend([js.Hedge(js.PowerLaw(0.3)), js.EXP3(gamma=0.1)], eta=0.2), tmp_path / "saved.toml"
    js.save(blend, file)
    assert repr(js.load(file)) == repr(blend)
    with pytest.raises(js.InputError, match="holds a function"):
        js.save(js.Hedge(lambda t: 1.0), file)
    js.save(Mine(), file)
    with pytest.raises(js.InputError, match=r"load\(path, Class\)"):
        js.load(file)
    assert type(js.load(file, Mine)) is Mine
