"""Values of --config, against the same values in a file."""

import pytest
import yaml
from snakemake.cli import parse_config

from seplimit.pipeline.overrides import restore_override_types


@pytest.mark.parametrize(
    "argument",
    [
        "studies={s: null, t: ~, u: }",
        "studies={s: {patience: null, hidden: [3, 4], prefixes: false, learning_rate: 0.1}}",
        "datasets={d: {signal_label: 'null', background_label: [true, '1'], sha256: null}}",
        "only=null",
        "only=[a, b]",
        "seed=3",
    ],
)
def test_override_equals_file(argument):
    config = parse_config([argument])
    restore_override_types(config, [argument])
    assert config == yaml.safe_load(argument.replace("=", ": ", 1))


@pytest.mark.parametrize(
    "arguments", [["cache=a: b: c"], ["defaults={patience: null}", "defaults={patience: all}"]]
)
def test_text_stays_text(arguments):
    config = parse_config(arguments)
    restore_override_types(config, arguments)
    assert config == parse_config(arguments)
