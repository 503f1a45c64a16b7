"""The tutorial runs, and prints what it shows.

To see its output: PYTHONPATH=tests python tests/project/test_tutorial.py DIRECTORY
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from helpers import REPOSITORY_ROOT

TUTORIAL = (REPOSITORY_ROOT / "docs/tutorial.md").read_text()
NUMBER = r"[-+]?\d[\d,]*\.?\d*"
MEASUREMENT = re.compile(rf"(?<![\w\[.])({NUMBER})(?: ± ({NUMBER}))?")


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def run_tutorial(directory):
    for script in find_code_blocks("python"):
        (directory / script.partition("\n")[0].removeprefix("# ")).write_text(script)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["bash", "-ec", "".join(find_code_blocks("sh"))]
    return subprocess.check_output(command, cwd=directory, env=environment, text=True)


def parse_measurements(line):
    pairs = MEASUREMENT.findall(line)
    return [[float(text.replace(",", "") or 0) for text in pair] for pair in pairs]


def is_matching_line(expected, actual):
    """Compare the words, and the numbers within their error, or else 0.01, or 15% if above 1."""
    if MEASUREMENT.sub("#", expected).split() != MEASUREMENT.sub("#", actual).split():
        return False
    pairs = zip(parse_measurements(expected), parse_measurements(actual), strict=True)
    return all(
        abs(value - actual_value) <= max(error or 0.15 * value * (value > 1), 0.01)
        for (value, error), (actual_value, _) in pairs
    )


def test_tutorial_prints_documented_output(tmp_path):
    output = run_tutorial(tmp_path)
    documented_lines = "".join(find_code_blocks("text")).splitlines()
    expected_lines = [line for line in documented_lines if line.strip(" .")]
    remaining_lines = iter(output.splitlines())
    for expected in expected_lines:
        is_printed = any(is_matching_line(expected, actual) for actual in remaining_lines)
        assert is_printed, f"{expected}\nis not in\n{output}"
    assert len(expected_lines) > 20

    [suggestion] = re.findall(r"'(sqrt.*)'", "".join(find_code_blocks("sh")))
    assert suggestion in output
    assert "<svg" in (tmp_path / "audit.html").read_text()
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 12_000


def test_line_comparison_rejects_wrong_number_or_word():
    assert is_matching_line("bdt  0.250 ± 0.010  0.800", "bdt 0.255 ± 0.010 0.801")
    assert not is_matching_line("bdt  0.250 ± 0.010", "bdt  0.270 ± 0.010")
    assert not is_matching_line("mass of Jet[0] and Jet[1]", "mass of Jet[0] and Jet[2]")


if __name__ == "__main__":
    print(run_tutorial(Path(sys.argv[1])))
