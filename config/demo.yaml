# No network: synthetic surrogates replace the UCI samples.
run: demo

defaults:
  limit_events: 10000
  effort: low

datasets:
  higgs: {generator: higgs_stand_in, events: 100000}
  susy: {generator: susy_stand_in, events: 100000}

studies:
  higgs_high: {discriminants: []}
  susy_all: {discriminants: []}
