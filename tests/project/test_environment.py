"""The conda environment and the pins agree with pyproject.toml."""

import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement

REPOSITORY_ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
REQUIREMENTS = [*PROJECT["dependencies"], *EXTRAS["workflow"], *EXTRAS["hdf5"], *EXTRAS["onnx"]]


def test_conda_environment_matches_project():
    environment = yaml.safe_load((REPOSITORY_ROOT / "envs/environment.yaml").read_text())
    python_requirement, _, pip_section = environment["dependencies"]
    python_version = (REPOSITORY_ROOT / ".python-version").read_text().strip()
    assert python_requirement == f"python={python_version}"
    expected = [name for name in REQUIREMENTS if not name.startswith("snakemake")]
    assert pip_section["pip"] == sorted(expected)


def test_pins_satisfy_requirements():
    lines = (REPOSITORY_ROOT / "envs/pins.txt").read_text().splitlines()
    pinned_versions = dict(line.split("==") for line in lines)
    for requirement in map(Requirement, REQUIREMENTS):
        assert pinned_versions[requirement.name] in requirement.specifier, requirement
