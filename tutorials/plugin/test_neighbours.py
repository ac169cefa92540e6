from exposura_neighbours import Neighbours

import exposura as ex
from exposura.testing import example_study, parametrize_with_checks


@parametrize_with_checks([Neighbours()])
def test_conformance(component, check):
    check(component)


def test_it_is_found_by_name_from_a_config_file(tmp_path):
    example_study(rows=300).table.to_csv(tmp_path / "data.csv")
    (tmp_path / "analysis.toml").write_text(
        """
        data = "data.csv"
        seed = 1
        study = { outcome = "response", exposures = ["dose"], covariates = ["age"] }
        model = { use = "neighbours", neighbours = 20 }
        estimands = [{ use = "average_effect", intervention.set = 1, reference.set = -1 }]
        """
    )
    config = ex.read_config(tmp_path / "analysis.toml")
    effect = config.analysis.run(config.study, **config.options).table.iloc[0]
    assert 0 < effect["se"] < 0.3
    assert abs(effect["estimate"] - 2) < 3 * effect["se"]
