import shutil
from pathlib import Path

from exposura_neighbours import exposura_components

import exposura as ex
from exposura.testing import parametrize_with_checks


@parametrize_with_checks([component() for component in exposura_components()])
def test_conformance(component, check):
    check(component)


def test_they_are_found_by_name_from_a_config_file(tmp_path):
    ex.examples.districts(600).to_csv(tmp_path / "mixture.csv")
    config = ex.read_config(shutil.copy(Path(__file__).with_name("analysis.toml"), tmp_path))
    result = config.analysis.run(config.study, **config.options)
    first = result.table.groupby("estimand").first()
    assert first["lower"]["average_effect"] > 0 > first["upper"]["regional_effect"]
    assert first["estimate"]["share_helped"] > 0.7 and result.figure("share_helped_shares").axes
