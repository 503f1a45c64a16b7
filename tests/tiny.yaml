# Every kind of figure and table, on very few synthetic events.
run: tiny

defaults: {epochs: 3, limit_events: 600}

datasets:
  higgs: {generator: higgs_stand_in, events: 2000, subsets: 2}
  susy: {generator: susy_stand_in, events: 2000, subsets: 2}
  gaussian_ladder: {events: 2000, subsets: 2}
  gaussian_shifts: {events: 4000, subsets: 2}
  gaussian_widths: {events: 2000, subsets: 2}
  hzz: {events: 6000, subsets: 2}

studies:
  gaussian_separation: {variables: ["*_0.20", "*_1.00"]}
  gaussian_variables: {variables: [x1, x2, x3]}
  gaussian_redundant: {variables: [x2, x3, x2+x3]}
  gaussian_undertrained: {variants: {3 nodes: null, 4 epochs: null}}
  higgs_high: {variables: [m_bb, m_wwbb], discriminants: [], growth: true}
  higgs_low: null
  higgs_all: null
  susy_low: null
  susy_high: null
  susy_all: {variables: [lepton_1_pT, missing_energy_magnitude], discriminants: []}
  hzz: {epochs: 3, discriminants: [rgs, fisher, rulefit]}
